import * as nodeCrypto from "node:crypto";
import { watch } from "node:fs";
import * as wmill from "windmill-client";

function nameOf(action) {
  try {
    return action();
  } catch (error) {
    return error.message.replace(" is not available in stepbox", "");
  }
}

export function main() {
  return [
    () => watch("."),
    () => nodeCrypto.createDiffieHellman(),
    () => wmill.JobService.listJobs({}),
    () => wmill.signS3Object({}),
    () => crypto.subtle.encapsulateKey(),
    () => Bun.spawn([]),
  ].map(nameOf);
}
