import { guarded } from "../../support/missing.js";
import { CompressionStream, DecompressionStream } from "../../web/compression.js";
import { streamClasses } from "../../web/streams.js";
import { TextDecoderStream, TextEncoderStream } from "../../web/text-streams.js";

export default guarded("node:stream/web", {
  ...streamClasses,
  CompressionStream,
  DecompressionStream,
  TextDecoderStream,
  TextEncoderStream,
});
