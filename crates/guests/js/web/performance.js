// Replaces the engine's own object, whose origin is the moment when the image was made.

import { millisecondsSinceStart } from "../core/abi.js";
import { markMissing } from "../support/missing.js";

/** @type {number | undefined} */
let origin;

export const performance = {
  now: millisecondsSinceStart,
  get timeOrigin() {
    return (origin ??= Date.now() - millisecondsSinceStart());
  },
};

markMissing("performance", performance, "mark measure getEntries getEntriesByName getEntriesByType");
