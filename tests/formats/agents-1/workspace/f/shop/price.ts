export const main = (units: number) => units * 7;
