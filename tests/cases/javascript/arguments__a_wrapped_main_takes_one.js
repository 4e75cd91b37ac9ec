export const main = ((factor, n) => factor * n).bind(null, 2);
