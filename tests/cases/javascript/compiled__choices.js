// A choice gives a variable's value on one path, and something else on the other.

function restart(keeps) {
  let text = ["a", "b"].join("");
  text = (keeps ? text : 0) + "!";
  return text;
}

function guarded(count) {
  let text = ["a", "b"].join("");
  text = (count > 0 && text) + "!";
  return text;
}

let watched;
function offer(count) {
  const object = {};
  watched = new WeakRef(object);
  return count > 0 && object;
}

export function main() {
  return {
    appended: [restart(true), restart(false), guarded(1), guarded(0)],
    withheld: [offer(0), watched.deref() === undefined],
  };
}
