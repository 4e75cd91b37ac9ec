"""Sockets, on the host's calls for TCP. The `ssl` module and the event loop build on them."""
