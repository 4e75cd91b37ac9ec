export const main = () => new Date(0).getHours();
