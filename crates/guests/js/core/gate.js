// The host adds an import of this module to the step's own modules. They are then linked while the
// step is prepared, and wait here until it runs.

import { runBegins } from "./phase.js";

await runBegins.promise;
