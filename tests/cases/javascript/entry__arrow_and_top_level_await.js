const factor = await new Promise((resolve) => setTimeout(resolve, 1, 10));

export const main = async (a, b) => (a - b) * factor;
