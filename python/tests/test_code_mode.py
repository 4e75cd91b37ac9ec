import asyncio
import json
import os
import sys

import pytest

import stepbox
from stepbox import Sandbox, Tool

SERVER = """
import json, os, sys

NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
TOOLS = [{"name": "add-up", "description": "Adds two numbers.", "inputSchema": NUMBERS}]

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    method, params = request["method"], request.get("params", {})
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "sums", "version": "1"}}
        reply = {"result": {"protocolVersion": params["protocolVersion"], **about}}
    elif method == "tools/list":
        reply = {"result": {"tools": TOOLS}}
    elif method == "tools/call":
        answer = {"sum": sum(params["arguments"].values()), "pid": os.getpid()}
        reply = {"result": {"content": [], "structuredContent": answer}}
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
ADD = "await tools.sums_add_up(a=19, b=23)"


@pytest.fixture
def config(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    return {"mcpServers": {"sums": {"command": sys.executable, "args": [str(tmp_path / "server.py")]}}}


def test_all_runs_share_one_connection_until_it_is_closed(config):
    with Sandbox(tools_from=config) as sandbox:
        records = [
            sandbox.run(ADD),
            sandbox.run(ADD, timeout=30),
            asyncio.run(sandbox.run_async(ADD)),
            sandbox.session().run(ADD),
        ]
        pid = records[0].unwrap()["pid"]
        assert [record.unwrap() for record in records] == [{"sum": 42, "pid": pid}] * 4
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert sandbox.run(ADD).status == "failed"
    assert sandbox.run("42").unwrap() == 42


def test_a_file_names_the_servers_and_a_model_is_told_of_their_tools(config, tmp_path):
    (tmp_path / "servers.json").write_text(json.dumps(config))

    async def scenario():
        async with Sandbox(tools_from=tmp_path / "servers.json") as sandbox:
            tool = sandbox.as_tool()
            assert "sums_add_up" in tool.anthropic()["description"]
            return await tool.run_async({"language": "python", "code": ADD})

    assert asyncio.run(scenario()).unwrap()["sum"] == 42


def test_the_servers_tools_stand_behind_the_gate_and_beside_the_programs(config):
    def approve(question):
        return question.args.get("a") != 13

    with Sandbox(tools_from=config, tools=[Tool(lambda: 19, name="own")], approve=approve) as sandbox:
        record = sandbox.run("(await tools.sums_add_up(a=await tools.own(), b=23))['sum']")
        assert (record.unwrap(), [call["name"] for call in record.calls]) == (42, ["own", "sums_add_up"])
        assert isinstance(sandbox.run("await tools.sums_add_up(a=13, b=1)").error, stepbox.DeniedError)


def test_a_server_that_cannot_start_is_warned_of(config, tmp_path):
    config["mcpServers"]["broken"] = {"command": str(tmp_path / "missing")}
    with pytest.warns(RuntimeWarning, match="broken") as warnings:
        sandbox = Sandbox(tools_from=config)
    with sandbox:
        assert (warnings[0].filename, sandbox.run(ADD).unwrap()["sum"]) == (__file__, 42)


def test_a_name_cannot_be_in_both_sets(config):
    with pytest.raises(stepbox.BadArgsError, match="sums_add_up"):
        Sandbox(tools_from=config, tools=[Tool(lambda: 1, name="sums_add_up")])


def test_a_wrong_configuration_raises(tmp_path):
    with pytest.raises(stepbox.BadArgsError, match=r"missing\.json"):
        Sandbox(tools_from=tmp_path / "missing.json")
    with pytest.raises(stepbox.BadArgsError, match="mcpServers"):
        Sandbox(tools_from={"mcpServers": []})
    with pytest.raises(TypeError, match="a path or a dict"):
        Sandbox(tools_from=["sums"])
