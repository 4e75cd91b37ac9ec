import { guarded } from "../../support/missing.js";
import stream from "../stream.js";

export default guarded("node:stream/promises", stream.promises);
