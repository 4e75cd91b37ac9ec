import { console } from "../web/console.js";

export default console;
