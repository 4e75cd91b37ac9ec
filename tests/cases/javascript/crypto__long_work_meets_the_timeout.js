import { pbkdf2Sync } from "node:crypto";

export const main = () => pbkdf2Sync("password", "salt", 2 ** 31 - 1, 64, "sha3-512");
