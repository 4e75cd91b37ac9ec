import { guarded } from "../support/missing.js";
import { nodeStreams } from "../support/readable-stream.js";
import { installAdapters } from "../support/stream-adapters.js";

installAdapters();

const stream = guarded("node:stream", nodeStreams());

export default Object.assign(stream, { Stream: stream });
