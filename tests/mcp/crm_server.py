"""A server of the official SDK. With the arguments `PORT REVISION` it listens on loopback and prints its port."""

import os
import socket
import sys
from typing import TypedDict

import uvicorn
from mcp.server.mcpserver import Audio, Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response

server = MCPServer("crm", log_level="CRITICAL")


class Deal(TypedDict):
    id: int


class Verdict(TypedDict):
    result: str


@server.tool(name="list-deals")
def list_deals(stage: str, limit: int = 3) -> list[Deal]:
    """Lists the deals in a stage."""
    return [{"id": number} for number in range(1, limit + 1)] if stage == "open" else []


@server.tool()
def verdict() -> Verdict:
    return {"result": "won"}


@server.tool()
def quote(text: str) -> str:
    return text


@server.tool(structured_output=False)
def say(text: str):
    return text


@server.tool(structured_output=False)
def media():
    return ["a chart", Image(data=b"\x89PNG\xff", format="png"), Audio(data=b"RIFF", format="wav")]


@server.tool()
def fail(reason: str) -> str:
    raise ToolError(reason)


@server.tool()
def header(name: str, context: Context) -> str:
    return context.headers[name]


@server.tool()
def revision(context: Context) -> str:
    return context.protocol_version


@server.tool(structured_output=False)
def flood():
    return "x" * (17 << 20)


@server.tool()
def die() -> str:
    os._exit(1)


def serve_http(port, newest_revision):
    app = server.streamable_http_app()

    async def refusing_newer(scope, receive, send):
        asked = dict(scope.get("headers", [])).get(b"mcp-protocol-version", b"").decode()
        await (Response(status_code=400) if asked > newest_revision else app)(scope, receive, send)

    listening = socket.create_server(("127.0.0.1", int(port)))
    print(listening.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(refusing_newer, log_level="critical")).run([listening])


if sys.argv[1:]:
    serve_http(*sys.argv[1:])
else:
    server.run()
