const steps = {
  async subtract(a /* , x) */, unit = ["),", `${1},`, /[,)]/.source, 4 / 2].join("/"), b = 0) {
    return [a - b, unit];
  },
};

export const main = Object.values(steps)[0];
