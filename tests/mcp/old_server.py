"""A stdio server of revision 2024-11-05 that uses no SDK, so that it can misbehave.

Its argument is a JSON file of further tools to list. It appends each message that it gets to the file named by LOG.
"""

import json
import os
import signal
import socket
import sys
from pathlib import Path

PAGE_SIZE = 7
BUILT_IN = ["reply", "environment", "pid", "die", "hang", "freeze", "flood", "ask"]
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in BUILT_IN]
TOOLS += json.loads(Path(sys.argv[1]).read_text())


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline()
    if not line:
        sys.exit()
    with open(os.environ["LOG"], "a") as log:
        log.write(line)
    return json.loads(line)


def freeze(port=None):
    """Heeds neither its input nor SIGTERM. A connection to `port` lasts as long as the process."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with socket.socket() as connection:
        if port:
            connection.connect(("127.0.0.1", port))
        signal.pause()


def call(name, arguments):
    match name:
        case "reply":
            return arguments
        case "environment":
            return {"content": [], "structuredContent": {"env": dict(os.environ), "cwd": os.getcwd()}}
        case "pid":
            return {"content": [], "structuredContent": {"pid": os.getpid()}}
        case "die":
            sys.exit(1)
        case "hang":
            return None
        case "freeze":
            return freeze(**arguments)
        case "flood":
            return {"content": [{"type": "text", "text": "x" * (17 << 20)}]}
        case "ask":
            send(id="question", **arguments)
            return {"content": [], "structuredContent": receive()}
        case _:
            return {"content": [], "structuredContent": {"tool": name, "arguments": arguments}}


def answer(method, params):
    match method:
        case "initialize":
            about = {"name": "old", "version": "1"}
            return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
        case "tools/list":
            start = int(params.get("cursor") or 0)
            end = start + PAGE_SIZE
            return {"tools": TOOLS[start:end]} | ({"nextCursor": str(end)} if end < len(TOOLS) else {})
        case "tools/call":
            return call(params["name"], params["arguments"])
        case _:
            # As early SDKs do with a method that they do not know.
            sys.exit(1)


while True:
    request = receive()
    if "id" in request and (result := answer(request["method"], request.get("params", {}))) is not None:
        send(id=request["id"], result=result)
