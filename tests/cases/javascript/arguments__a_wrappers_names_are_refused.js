const steps = { greet: (name) => `Hello, ${name}` };
const logged = (name) => async value => steps[name](value);

export const main = logged("greet");
