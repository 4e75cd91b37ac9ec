function grow(pieces) {
  let text = "";
  const snapshots = [];
  const byText = new Map();
  for (const piece of pieces) {
    text += piece;
    // Looking it up makes the string remember its hash.
    byText.has(text);
    if (piece === "keep") snapshots.push(text);
  }
  byText.set(pieces.join(""), "found");
  return [text, ...snapshots, byText.get(text)];
}

function doubled(text) {
  text += "!";
  text += text;
  return text + (text += "?");
}

function long() {
  let text = "";
  for (let i = 0; i < 5000; i++) text += "ab";
  return [text.length, text[9999], text.charCodeAt(9998), text.slice(1, 3000)[2], text.slice(1, 3000).charCodeAt(1)];
}

const order = (a, b) => [a < b, a <= b, a > b, a >= b, a === b].map(Number).join("");

export function main() {
  const built = ["a", "b"].join("");
  return [
    grow(["one", "two", "keep", "three", 4, "five", "€", "six"]),
    [doubled(built), built],
    long(),
    [order("a", "b"), order("ab", built), order("", "a"), order("é", "z"), order("1", "12"[0]), order("10", 9)],
  ];
}
