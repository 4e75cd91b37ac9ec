// What just-bash imports of `node:zlib`.

import { missing } from "../support/missing.js";

export default { constants: {}, gzipSync: missing("gzip"), gunzipSync: missing("gzip") };
