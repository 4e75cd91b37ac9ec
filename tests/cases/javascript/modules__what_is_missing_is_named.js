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
    () => nodeCrypto.createCipheriv(),
    () => wmill.JobService.listJobs({}),
    () => wmill.signS3Object({}),
    () => crypto.subtle.encrypt(),
    () => Bun.spawn([]),
  ].map(nameOf);
}
