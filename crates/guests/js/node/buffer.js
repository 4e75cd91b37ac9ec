import { Buffer } from "../support/buffer.js";
import { guarded } from "../support/missing.js";
import { Blob, File } from "../web/blob.js";

export default guarded("node:buffer", { atob, Blob, btoa, Buffer, File });
