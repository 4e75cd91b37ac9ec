const steps = { subtract: (a, b) => a - b };
const logged = (name) => (...values) => steps[name](...values);

export const main = logged("subtract");
