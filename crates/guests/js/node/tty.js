// A step has no terminal.

import { guarded } from "../support/missing.js";

export default guarded("node:tty", { isatty: () => false });
