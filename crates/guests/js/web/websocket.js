// Node, Bun and Deno all have `WebSocket`, and clients such as Supabase's refuse to start without one, even if they
// never use it.

import { unsupported } from "../core/errors.js";

export class WebSocket {
  static CONNECTING = 0;
  static OPEN = 1;
  static CLOSING = 2;
  static CLOSED = 3;

  constructor() {
    throw unsupported("WebSocket");
  }
}
