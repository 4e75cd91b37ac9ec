export function main(text, keyed, missing, constructor) {
  const codes = (string) => Array.from(string, (character) => character.codePointAt(0));
  return [text.map(codes), Object.keys(keyed).map(codes), typeof missing, typeof constructor];
}
