import nodeConsole from "node:console";
import constants from "node:constants";
import crypto from "node:crypto";
import { realpathSync } from "node:fs";
import { release } from "node:os";
import { isatty } from "node:tty";
import { domainToASCII } from "node:url";
import { types } from "node:util";

class Sorted extends URLSearchParams {
  *entries() {
    for (const name of [...this.keys()].sort()) yield [name, this.get(name)];
  }
}

export function main() {
  const boxes = [Object("a"), Object(1), Object(1n), Object(false), Object(Symbol())];
  const others = ["a", 1, null, {}, Object.create(String.prototype), { [Symbol.toStringTag]: "String" }];
  const sorted = new Sorted("b=1&a=2");
  return {
    boxes: [boxes.every(types.isBoxedPrimitive), others.some(types.isBoxedPrimitive), boxes.map(types.isNumberObject)],
    subclass: [[...sorted.entries()].join(), [...sorted].join()],
    domains: ["É.example", "a.example/b", "a@b.example", "a b", "", "[::1]"].map((domain) => domainToASCII(domain)),
    constants: [constants.R_OK, constants.RSA_PKCS1_PADDING, typeof constants.O_SYMLINK],
    system: [typeof process.title, typeof release(), isatty(99), realpathSync.native("/"), nodeConsole === console],
    random: crypto.pseudoRandomBytes(3).length,
  };
}
