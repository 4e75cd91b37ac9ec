// The glue leaves a pattern that begins with a lookahead to the engine, and an empty lookahead changes nothing.
let state = 1;
const below = (count) => (state = (state * 48271) % 2147483647) % count;
const pick = (choices) => choices[below(choices.length)];
const some = (most, make) => Array.from({ length: below(most + 1) }, make).join("");

const ATOMS = ["a", "a", "b", "@", "\\0", ".", "\\s", "\\S", "\\w", "\\W", "\\d", "[ab]", "[^a]", "[é-ÿ]", "[]", "š"];
const QUANTIFIERS = ["", "", "", "+", "+", "*", "?", "{2}", "{2,}", "{0,2}", "{1,3}", "+?", "*?", "??", "{1,2}?"];

function term(depth) {
  const kind = below(depth < 2 ? 12 : 9);
  if (kind === 0) return pick(["^", "$", "\\b", "\\B", "^", "$", "(?=a)", "(?<!b)"]);
  const atom = kind < 9 ? pick(ATOMS) : `${pick(["(", "(?:"])}${pattern(depth + 1)})`;
  return atom + pick(QUANTIFIERS);
}

function pattern(depth) {
  return term(depth) + some(2, () => term(depth)) + (below(5) === 0 ? `|${some(2, () => term(depth))}` : "");
}

function matchIn(regexp, text, start) {
  regexp.lastIndex = start;
  const match = regexp.exec(text);
  return JSON.stringify(match && [...match.indices]);
}

export function main() {
  const differences = [];
  let matches = 0;
  for (let round = 0; round < 4000; round++) {
    const regexp = new RegExp(pattern(0), `d${pick(["g", "g", "y", "gm", "gs", "gu", "gi"])}`);
    const slow = new RegExp(`(?=)(?:${regexp.source})`, regexp.flags);
    for (let sample = 0; sample < 4; sample++) {
      const text = some(10, () => pick(["a", "a", "a", "b", "@", " ", "\n", "\r", "\0", "\xa0", "1", "_", "é"]));
      const start = below(3);
      const found = matchIn(regexp, text, start);
      if (found !== matchIn(slow, text, start)) differences.push([String(regexp), text, start, found]);
      matches += Number(found !== "null");
    }
  }
  return { differences: differences.slice(0, 5), matches };
}
