"""Starts `stepbox mcp`, named by the variable STEPBOX, on a copy of the example workspace."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import jsonschema
import pytest
from mcp import Client, StdioServerParameters

EXAMPLE = Path(__file__).parents[2] / "guest-examples" / "quotes"
# Only so that a broken server fails a test instead of hanging it. A first call may have to compile an interpreter.
PATIENCE = 300


class Agent:
    """A connected client, which holds every reply, also a failure, to the tool's output schema."""

    def __init__(self, client, tools):
        self.client = client
        self.tools = {tool.name: tool for tool in tools}
        self.text = ""
        self.files = []

    async def call(self, tool, /, **arguments):
        reply = await self.client.call_tool(tool, arguments)
        record = reply.structured_content
        jsonschema.validate(record, self.tools[tool].output_schema)
        assert reply.is_error == (record["status"] == "failed")
        self.text = "".join(block.text for block in reply.content if block.type == "text")
        self.files = [block for block in reply.content if block.type != "text"]
        return record

    async def result(self, tool, /, **arguments):
        record = await self.call(tool, **arguments)
        assert record["status"] == "ok", self.text
        return record["result"]

    async def error(self, tool, /, **arguments):
        record = await self.call(tool, **arguments)
        assert record["status"] == "failed", self.text
        return record["error"]


class Stepbox:
    def __init__(self, folder):
        self.program = str(Path(os.environ["STEPBOX"]).resolve())
        self.root = Path(shutil.copytree(EXAMPLE, folder / "workspace"))
        self.env = {name: os.environ[name] for name in ("HOME", "STEPBOX_CACHE_DIR") if name in os.environ}
        self.env["STEPBOX_STATE_DIR"] = str(folder / "state")

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def command(self, *args, cwd=None):
        """What the command prints with --json."""
        done = subprocess.run(
            [self.program, *args, "--json"], cwd=cwd or self.root, env=self.env, capture_output=True, timeout=PATIENCE
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    @asynccontextmanager
    async def serve(self, *flags, cwd=None, **options):
        server = StdioServerParameters(command=self.program, args=["mcp", *flags], env=self.env, cwd=cwd or self.root)
        async with Client(server, read_timeout_seconds=PATIENCE, **options) as client:
            yield Agent(client, (await client.list_tools()).tools)


class Listener:
    """A loopback port that never answers."""

    def __init__(self, listening):
        self.socket = listening
        self.authority = f"127.0.0.1:{listening.getsockname()[1]}"
        self.url = f"http://{self.authority}/"

    async def accept(self):
        self.socket.settimeout(PATIENCE)
        connection, _ = await anyio.to_thread.run_sync(self.socket.accept)
        connection.settimeout(PATIENCE)
        return connection

    @staticmethod
    async def closed(connection):
        with connection:
            while await anyio.to_thread.run_sync(connection.recv, 4096):
                pass

    def was_called(self):
        self.socket.setblocking(False)
        try:
            self.socket.accept()[0].close()
        except BlockingIOError:
            return False
        return True


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def stepbox(tmp_path):
    return Stepbox(tmp_path)


@pytest.fixture(params=["auto", "legacy"])
def mode(request):
    """The current revision, which has no handshake, and the last one that has."""
    return request.param


@pytest.fixture
async def agent(stepbox):
    async with stepbox.serve() as agent:
        yield agent


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield Listener(listening)
