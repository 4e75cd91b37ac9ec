const sum = (n) => (n === 0 ? 0 : n + sum(n - 1));
const viaCallback = (n) => (n === 0 ? 0 : [n - 1].map(viaCallback)[0] + 1);

export const main = () => [sum(1000), viaCallback(1000)];
