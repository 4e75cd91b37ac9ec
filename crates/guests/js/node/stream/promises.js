import { finished, isStream } from "../../streams/finished.js";
import { pipeline } from "../../streams/pipeline.js";
import { guarded } from "../../support/missing.js";

/** @param {any} value */
const isOptions = (value) => typeof value === "object" && !isStream(value) && !value?.write && !Array.isArray(value);

export default guarded("node:stream/promises", {
  /** @param {unknown} stream @param {import("../../streams/finished.js").Options & {cleanup?: boolean}} [options] */
  finished: (stream, options) =>
    new Promise((resolve, reject) => {
      const stop = finished(stream, options ?? {}, (error) => {
        if (options?.cleanup) stop();
        if (error) reject(error);
        else resolve(undefined);
      });
    }),
  /** @param {any[]} stages The last may be options. */
  pipeline: (...stages) =>
    new Promise((resolve, reject) => {
      const options = isOptions(stages.at(-1)) ? stages.pop() : undefined;
      pipeline(stages, options ?? {}, (error, value) => (error ? reject(error) : resolve(value)));
    }),
});
