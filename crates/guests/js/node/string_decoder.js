import { guarded } from "../support/missing.js";
import { StringDecoder } from "../support/string-decoder.js";

export default guarded("node:string_decoder", { StringDecoder });
