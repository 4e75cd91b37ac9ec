// The older home of other modules' constants. Not `guarded`, since packages test which of them a system has.

import { constants as crypto } from "../crypto/node/constants.js";
import { constants as files } from "../support/files.js";

export default { ...files, ...crypto };
