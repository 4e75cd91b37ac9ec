// Node's tests of IP addresses.

const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const IPV4 = new RegExp(`^(?:${OCTET}\\.){3}${OCTET}$`);

/** @param {unknown} text */
export const isIPv4 = (text) => IPV4.test(`${text}`);

/** @param {unknown} text */
export function isIPv6(text) {
  const address = `${text}`.replace(/%[\da-z.:-]+$/i, "");
  const tail = address.slice(address.lastIndexOf(":") + 1);
  const halves = (isIPv4(tail) ? `${address.slice(0, -tail.length)}0:0` : address).split("::");
  const groups = halves.flatMap((half) => (half === "" ? [] : half.split(":")));
  const fits = halves.length === 1 ? groups.length === 8 : halves.length === 2 && groups.length < 8;
  return fits && groups.every((group) => /^[\da-f]{1,4}$/i.test(group));
}

/** @param {unknown} text */
export const isIP = (text) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0);
