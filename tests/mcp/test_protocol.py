"""Revisions, the list of tools, cancellation and the server's end."""

import json
import re
import subprocess
from contextlib import contextmanager

import anyio
import pytest
from conftest import PATIENCE
from mcp import MCPError

pytestmark = pytest.mark.anyio


@contextmanager
def raw_server(stepbox, revision, *flags):
    """The SDK cannot offer an old revision, and hides stray lines."""
    command, pipe = [stepbox.program, "mcp", *flags], subprocess.PIPE
    with subprocess.Popen(command, cwd=stepbox.root, env=stepbox.env, stdin=pipe, stdout=pipe, text=True) as server:
        try:
            client = {"name": "test", "version": "1"}
            send(
                server,
                "initialize",
                id=0,
                params={"protocolVersion": revision, "capabilities": {}, "clientInfo": client},
            )
            assert receive(server)["protocolVersion"] == revision
            send(server, "notifications/initialized")
            yield server
        finally:
            server.kill()


def send(server, method, **message):
    print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=server.stdin, flush=True)


def receive(server):
    return json.loads(server.stdout.readline())["result"]


def waits_for(listener):
    return f"export const main = () => fetch('{listener.url}')"


def flow_that_waits_for(stepbox, listener):
    step = {"id": "a", "value": {"type": "rawscript", "language": "bun", "content": waits_for(listener)}}
    stepbox.write("f/odd/wait.flow/flow.yaml", json.dumps({"value": {"modules": [step]}}))
    return "f/odd/wait"


async def test_the_revision_and_the_tools(stepbox, mode):
    async with stepbox.serve(mode=mode) as agent:
        assert agent.client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
        assert "test_run_flow" in agent.client.instructions
        assert {"run_code", "validate", "test_run_step", "test_run_script", "runs_answer"} < set(agent.tools)
        for name, tool in agent.tools.items():
            assert all(re.fullmatch(r"[\w-]{1,48}", word) for word in [name, *tool.input_schema["properties"]])
            assert all(
                "items" in field for field in tool.input_schema["properties"].values() if field["type"] == "array"
            )
        with pytest.raises(MCPError, match="no tool `nothing`"):
            await agent.client.call_tool("nothing", {})


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_old_revisions_work_and_standard_output_holds_only_messages(stepbox, revision):
    with raw_server(stepbox, revision) as server:
        code = {"language": "python", "code": "import os\nos.write(1, b'50%\\n')"}
        send(server, "tools/call", id=1, params={"name": "run_code", "arguments": code})
        assert "<result>\n4\n</result>\n<logs>\n50%\n</logs>" in receive(server)["content"][0]["text"]
        server.stdin.close()
        assert (server.wait(PATIENCE), server.stdout.read()) == (0, "")


async def test_the_handshake_and_the_list_of_tools_compile_nothing(stepbox, mode):
    cache = stepbox.root.with_name("cache")
    stepbox.env["STEPBOX_CACHE_DIR"] = str(cache)
    async with stepbox.serve("--tool=f/sales/list_price", "--tool=f/sales/price", mode=mode) as agent:
        assert "units" in agent.tools["f_sales_list_price"].input_schema["properties"]
        assert [file for file in cache.rglob("*") if file.is_file()] == []


async def test_without_a_workspace_only_code_runs(stepbox):
    async with stepbox.serve(cwd=stepbox.root.parent) as agent:
        assert list(agent.tools) == ["run_code", "end_session", "read_output"]
        assert await agent.result("run_code", language="javascript", code="6 * 7") == 42


async def test_hints_follow_the_grants(stepbox, listener):
    for flags, reaches_out, is_read_only in [
        ([], False, True),
        (["--allow-private", listener.authority], True, False),
        (["--allow-tcp", listener.authority], True, False),
        (["--s3", "objects"], False, False),
        (["--s3", "s3://bucket"], True, False),
    ]:
        async with stepbox.serve(*flags) as agent:
            hints = agent.tools["run_code"].annotations
            assert (hints.open_world_hint, hints.read_only_hint) == (reaches_out, is_read_only)


async def test_cancellation_stops_the_sandbox_and_the_stored_run(stepbox, listener, mode):
    calls = {
        "run_code": {"language": "javascript", "code": waits_for(listener)},
        "test_run_flow": {"flow": flow_that_waits_for(stepbox, listener)},
    }
    async with stepbox.serve("--timeout=1h", "--allow-private", listener.authority, mode=mode) as agent:
        for tool, arguments in calls.items():
            async with anyio.create_task_group() as group:
                group.start_soon(agent.client.call_tool, tool, arguments)
                connection = await listener.accept()
                assert await agent.result("run_code", language="javascript", code="'meanwhile'") == "meanwhile"
                group.cancel_scope.cancel()
            await listener.closed(connection)
        with anyio.fail_after(PATIENCE):
            while (run := await agent.call("runs_show", run_id="last"))["status"] == "waiting":
                await anyio.sleep(0.05)
        assert run["error"]["kind"] == "cancelled"


async def test_the_server_ends_with_its_input_even_in_the_middle_of_a_call(stepbox, listener):
    flow = flow_that_waits_for(stepbox, listener)
    with raw_server(stepbox, "2025-11-25", "--timeout=1h", "--allow-private", listener.authority) as server:
        send(server, "tools/call", id=1, params={"name": "test_run_flow", "arguments": {"flow": flow}})
        with await listener.accept():
            server.stdin.close()
            assert server.wait(PATIENCE) == 0
    assert stepbox.command("runs", "show", "last")["error"]["kind"] == "cancelled"


def test_the_server_ends_if_its_input_is_empty(stepbox):
    command = [stepbox.program, "mcp"]
    done = subprocess.run(command, cwd=stepbox.root, env=stepbox.env, input=b"", capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (0, b"")
