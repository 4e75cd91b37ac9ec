// The glue leaves the methods of an instance of a subclass to the engine.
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

class Slow extends RegExp {}

const PATTERNS = ["a", "a*", "", "(a)|(b)", "\\s+", "(?<n>a)b?", "\\b", ",?", "(,)\\s*", "[^a]", "$", "(?=b)", "(a)\\1", "."];
const TEMPLATES = ["", "-", "š", "$&$&", "$1|$2", "$$", "$`", "$'", "$<n>", "$01$9", "$"];
const CHARACTERS = ["a", "a", "b", " ", ",", "\n", "é"];
const described = (match) => match && [[...match], match.index, match.input, match.groups, Object.keys(match)];

const USES = [
  (regexp, text) => described(regexp.exec(text)),
  (regexp, text) => regexp.test(text),
  (regexp, text) => described(text.match(regexp)),
  (regexp, text) => regexp.global && [...text.matchAll(regexp)].map(described),
  (regexp, text) => text.search(regexp),
  (regexp, text) => text.split(regexp),
  (regexp, text) => text.split(regexp, 2),
  (regexp, text, template) => text.replace(regexp, template),
  (regexp, text, template) => regexp.global && text.replaceAll(regexp, template),
  (regexp, text) => text.replace(regexp, (...values) => JSON.stringify([values, regexp.lastIndex])),
  (regexp, text) => text.replace(regexp, () => ((regexp.lastIndex = 1), "x")),
  (regexp) => regexp.flags,
];

// Calls `use` while `owner[key]` is another, and tells what that was asked.
function withReplaced(owner, key, descriptor, use) {
  const before = Object.getOwnPropertyDescriptor(owner, key);
  Object.defineProperty(owner, key, { configurable: true, ...descriptor });
  try {
    return JSON.stringify(use());
  } finally {
    Object.defineProperty(owner, key, before);
  }
}

function compareChangedBuiltIns() {
  const all = () => [/a/.test("a"), "aba".match(/a/g), "aba".replace(/a/g, "-"), "aba".split(/b/), /a/g.flags];
  compare("exec", withReplaced(RegExp.prototype, "exec", { value: () => null }, all));
  compare("flags", withReplaced(RegExp.prototype, "flags", { get: () => "" }, () => "aba".split(/B/i)));
  compare("ignoreCase", withReplaced(RegExp.prototype, "ignoreCase", { get: () => true }, all));
  compare("species", withReplaced(RegExp, Symbol.species, { value: function () { return /a/y; } }, all));
  compare("own exec", String(Object.assign(/a/, { exec: () => null }).test("a")));
  const recompiled = /a/g;
  compare("compile", "aba".replace(recompiled, () => (recompiled.compile("b"), "-")));
  compare("restored", JSON.stringify(all()));
}

export function main() {
  for (let round = 0; round < 4000; round++) {
    const [source, flags] = [pick(PATTERNS), pick(["", "g", "g", "y", "gy", "gu", "gm", "d", "i"])];
    const text = some(pick([3, 40]), () => pick(CHARACTERS)) + pick(["", "", "", "š"]);
    const [use, template, lastIndex] = [pick(USES), pick(TEMPLATES), pick([0, 0, 1, 50, -1, 1.5, "1"])];
    const [fast, slow] = [RegExp, Slow].map((Kind) => {
      const regexp = Object.assign(new Kind(source, flags), { lastIndex });
      return JSON.stringify([use(regexp, text, template), regexp.lastIndex]);
    });
    compare([source, flags, text, String(use), template, lastIndex], fast, slow);
  }
  for (const flags of ["g", "gu"]) {
    for (const use of USES) {
      const [fast, slow] = [RegExp, Slow].map((Kind) => JSON.stringify(use(new Kind("a*", flags), "😀a😀", "-")));
      compare([flags, String(use)], fast, slow);
    }
  }
  compareChangedBuiltIns();
  return { differences, checksum };
}
