// Reads a function's parameter names from its text, for an entry point that the host could not follow.

const SPACE = /\s+|\/\/.*|\/\*[^]*?\*\//y;
const NAME = /[$\p{ID_Continue}]+/uy;
const STRING = /"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'|`(?:[^`\\$]|\\[^]|\$(?!\{)|\$\{[^`{}]*\})*`/y;
const PATTERN = /\/(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\//y;
const SIGN = /=>|\.\.\.|[^]/y;

/** The tokens of `text`, without white space and comments. @param {string} text */
function* tokensOf(text) {
  let followsValue = false;
  for (let at = 0; at < text.length; ) {
    for (const kind of [SPACE, NAME, STRING, PATTERN, SIGN]) {
      kind.lastIndex = at;
      /** @type {string | undefined} */
      const token = kind === PATTERN && followsValue ? undefined : kind.exec(text)?.[0];
      if (token === undefined) continue;
      at += token.length;
      if (kind === SPACE) break;
      followsValue = kind !== SIGN || ")]}".includes(token);
      yield token;
      break;
    }
  }
}

/**
 * The names as the host would give them, or `undefined` if the text does not tell.
 * @param {Function} entry
 */
export function parameterNames(entry) {
  const text = Function.prototype.toString.call(entry);
  if (/\{\s*\[native code\]\s*\}$/.test(text)) return undefined;
  /** @type {string[]} */
  const names = [];
  let [depth, anonymous, previous] = [0, 0, ""];
  for (const token of tokensOf(text)) {
    if (token === "`") return undefined;
    if (depth === 0) {
      if (token === "=>") return [previous];
      if (token === "[" || token === "{") return undefined;
    } else if (depth === 1) {
      if (token === "...") return undefined;
      if (token === ")") return names.length === 0 && /\barguments\b/.test(text) ? undefined : names;
      if (previous === "(" || previous === ",") names.push(token === "[" || token === "{" ? `anon${++anonymous}` : token);
    }
    if ("([{".includes(token)) depth++;
    else if (")]}".includes(token)) depth--;
    previous = token;
  }
  return undefined;
}
