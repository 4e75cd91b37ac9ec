// Describes the sandbox, never the host.

import { guarded } from "../support/missing.js";
import { process } from "../support/process.js";

export default guarded("node:os", {
  EOL: "\n",
  arch: () => process.arch,
  availableParallelism: () => 1,
  endianness: () => "LE",
  homedir: () => "/tmp",
  hostname: () => "stepbox",
  platform: () => process.platform,
  release: () => "0.0.0",
  tmpdir: () => "/tmp",
  type: () => "Linux",
});
