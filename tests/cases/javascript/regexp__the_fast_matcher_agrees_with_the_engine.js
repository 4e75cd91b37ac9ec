// The glue leaves a pattern with a back-reference to the engine, and one to an empty group changes nothing.
let state = 1;
const below = (count) => (state = (state * 48271) % 2147483647) % count;
const pick = (choices) => choices[below(choices.length)];
const several = (most, make) => Array.from({ length: below(most + 1) }, make);
const some = (most, make) => several(most, make).join("");

const differences = [];
// Of all answers, so that Node vouches for those on which both paths agree.
let checksum = 0;

function compare(input, fast, slow = fast) {
  if (fast !== slow && differences.length < 5) differences.push([input, fast, slow]);
  for (let index = 0; index < fast.length; index++) checksum = (checksum * 31 + fast.charCodeAt(index)) | 0;
}

const ATOMS = ["a", "a", "b", "ab", "@", "\\0", ".", "\\s", "\\S", "\\w", "\\W", "\\d", "[ab]", "[^a]", "[é-ÿ]", "[]", "š", "µ", "[Ÿ-ž]"];
const QUANTIFIERS = ["", "", "", "+", "+", "*", "?", "{2}", "{2,}", "{0,2}", "{1,3}", "+?", "*?", "??", "{1,2}?", "{2,}?"];
const NARROW = ["a", "a", "a", "b", "A", "@", " ", "\n", "\r", "\0", "\xa0", "1", "_", "é", "É", "ÿ", "µ"];
const WIDE = [...NARROW, "š", "Š", "\u2028", "\u2003", "\uffff"];

function term(depth) {
  const kind = below(depth < 2 ? 13 : 9);
  if (kind === 0) return pick(["^", "$", "\\b", "\\B", "^", "$", "(?=a)", "(?<!b)"]);
  if (kind === 12) return `${pick(["(?=", "(?!", "(?<=", "(?<!"])}${pattern(depth + 1)})`;
  const atom = kind < 9 ? pick(ATOMS) : `${pick(["(", "(?:"])}${pattern(depth + 1)})`;
  return atom + pick(QUANTIFIERS);
}

function pattern(depth) {
  return term(depth) + some(2, () => term(depth)) + (below(5) === 0 ? `|${some(2, () => term(depth))}` : "");
}

function compareMatches(source, flags, texts) {
  const fast = new RegExp(`(?:${source})(?<none>)`, `d${flags}`);
  const slow = new RegExp(`${fast.source}\\k<none>`, fast.flags);
  for (const text of texts) {
    fast.lastIndex = slow.lastIndex = below(3);
    const [found, expected] = [fast, slow].map((regexp) => String(regexp.exec(text)?.indices.join(";")));
    compare([source, flags, text], found, expected);
  }
}

export function main() {
  for (let round = 0; round < 3000; round++) {
    const source = pattern(0);
    // Nested repetitions could take for ever on a text of several vectors.
    const longest = /\)[*+{]/.test(source) ? 8 : 40;
    const texts = [NARROW, NARROW, NARROW, WIDE].map((characters) => some(longest, () => pick(characters)));
    compareMatches(source, pick(["g", "g", "y", "gm", "gs", "gu", "gi", "giu"]), texts);
  }
  const long = "abcdefghijklmnopqrstuvwxyz0123456789";
  compareMatches(long, "g", [`--${long}`, `š-${long}`, `--${long.slice(0, -1)}`, `--${long}`.replace("r", "-")]);
  // More choices than the matcher has room for.
  compareMatches("(a|ab)*c", "g", [`--${"a".repeat(3000)}c`, `š-${"ab".repeat(3000)}c`]);
  // A slice, whose text goes on in its parent.
  for (const source of ["a+$", "a+b", "ab", "a\\b"]) compareMatches(source, "g", [`${"a".repeat(1100)}b`.slice(0, -1)]);
  return { differences, checksum };
}
