// Changes JavaScript's globals for just-bash, before that is loaded. Nothing else runs in its sandbox.

const { toFixed } = Number.prototype;
const MAX_DIGITS = 100;

/** A worker sets no locale, and so sorts by code. @this {string} @param {string} other */
function compareCodes(other) {
  return this < other ? -1 : Number(this > other);
}

/** A number that lies exactly between two others goes to the even one. @this {number} */
function toFixedEven(digits = 0) {
  const [, cut] = new RegExp(`^(.*\\.\\d{${digits}})50*$`).exec(toFixed.call(this, MAX_DIGITS)) ?? [];
  return cut !== undefined && /[02468]\.?$/.test(cut) ? cut.replace(/\.$/, "") : toFixed.call(this, digits);
}

Object.assign(String.prototype, { localeCompare: compareCodes });
Object.assign(Number.prototype, { toFixed: toFixedEven });
// just-bash reads this as it loads, for a feature that is off. A look at the clock would keep it out of the image.
Object.defineProperty(Reflect.get(globalThis, "performance"), "timeOrigin", { value: 0 });
