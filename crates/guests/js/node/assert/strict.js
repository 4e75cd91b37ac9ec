import assert from "../assert.js";

export default assert.strict;
