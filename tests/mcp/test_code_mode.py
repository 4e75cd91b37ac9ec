"""`stepbox mcp --tools-from FILE`: sandboxed code calls the tools of other servers."""

import json
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import anyio
import pytest
from conftest import PATIENCE
from mcp.types import ElicitResult

pytestmark = pytest.mark.anyio

HERE = Path(__file__).parent
CRM = {"command": sys.executable, "args": [str(HERE / "crm_server.py")], "startTimeout": PATIENCE}
SECRET = "hunter2-secret"


class OldServer:
    """Configures old_server.py, and reads what it was sent."""

    def __init__(self, folder):
        self.tools = folder / "tools.json"
        self.log = folder / "log.jsonl"

    def config(self, tools=(), env=None, **settings):
        self.tools.write_text(json.dumps(list(tools)))
        args = [str(HERE / "old_server.py"), str(self.tools)]
        env = {"LOG": str(self.log), **(env or {})}
        return {"command": sys.executable, "args": args, "env": env, "startTimeout": PATIENCE, **settings}

    def received(self, method):
        messages = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [message for message in messages if message.get("method") == method]

    def calls(self):
        return [message["params"]["name"] for message in self.received("tools/call")]

    async def wait_for(self, method):
        with anyio.fail_after(PATIENCE):
            while not self.received(method):
                await anyio.sleep(0.02)
        return self.received(method)[0]


@pytest.fixture
def old(tmp_path):
    return OldServer(tmp_path)


@contextmanager
def crm_over_http(revision, port=0):
    command = [sys.executable, HERE / "crm_server.py", str(port), revision]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


def tools_from(stepbox, **servers):
    return f"--tools-from={stepbox.write('servers.json', json.dumps({'mcpServers': servers}))}"


def start_and_stop(stepbox, flag):
    """For what the server prints on starting."""
    command = [stepbox.program, "mcp", flag]
    return subprocess.run(
        command, cwd=stepbox.root, env=stepbox.env, input="", capture_output=True, text=True, timeout=PATIENCE
    )


def tool(name, **schema):
    return {"name": name, "inputSchema": {"type": "object", **schema}}


async def run(agent, code):
    return await agent.result("run_code", language="python", code=code)


async def caught(agent, call):
    """The message of the error that the code catches."""
    message = await run(agent, f"why = None\ntry:\n    await {call}\nexcept Exception as e:\n    why = str(e)\nwhy")
    assert message is not None, f"{call} did not fail"
    return message


async def test_code_calls_a_stdio_server_and_the_record_lists_the_calls(stepbox, mode):
    async with stepbox.serve(tools_from(stepbox, crm=CRM), mode=mode) as agent:
        code = "deals = await tools.crm_list_deals(stage='open', limit=2)\nsum(deal['id'] for deal in deals)"
        record = await agent.call("run_code", language="python", code=code)
        code = "(await tools.crm_list_deals({stage: 'open'})).map((deal) => deal.id)"
        assert await agent.result("run_code", language="javascript", code=code) == [1, 2, 3]
        assert await run(agent, "await tools.crm_revision()") == "2026-07-28"
    assert record["result"] == 3
    [call] = record["calls"]
    assert (call["kind"], call["name"], call["status"]) == ("tool", "crm_list_deals", "ok")
    assert (call["args"], call["result"]) == ({"stage": "open", "limit": 2}, [{"id": 1}, {"id": 2}])


async def test_the_description_shows_the_result_that_code_gets(stepbox):
    async with stepbox.serve(tools_from(stepbox, crm=CRM)) as agent:
        description = agent.tools["run_code"].description
        assert "crm_list_deals(stage: string, limit?: integer = 3) -> {id: integer}[]" in description
        assert "crm_verdict() -> {result: string}" in description
        assert await run(agent, "await tools.crm_verdict()") == {"result": "won"}
        assert "crm_quote(text: string) -> string" in description
        assert await run(agent, "await tools.crm_quote(text='[1]')") == "[1]"


async def test_text_is_parsed_only_if_it_is_an_object_or_array_that_stays_exact(stepbox):
    kept = ["plain", "42", "null", "{broken", '{"id": 123456789012345678901234567890}']
    async with stepbox.serve(tools_from(stepbox, crm=CRM)) as agent:
        assert await run(agent, f"[await tools.crm_say(text=text) for text in {kept!r}]") == kept
        assert await run(agent, """await tools.crm_say(text=' {"a": [1.5]}')""") == {"a": [1.5]}


async def test_images_audio_and_blobs_arrive_as_bytes(stepbox, old):
    blob = {"type": "resource", "resource": {"uri": "file:///a.bin", "mimeType": "application/zip", "blob": "AP\n8"}}
    async with stepbox.serve(tools_from(stepbox, crm=CRM, old=old.config())) as agent:
        code = "text, *media = await tools.crm_media()\n[text] + [[m['media_type'], m['data'].hex()] for m in media]"
        assert await run(agent, code) == ["a chart", ["image/png", "89504e47ff"], ["audio/wav", "52494646"]]
        code = f"r = await tools.old_reply(content=[{blob}])\n[r['uri'], r['media_type'], list(r['data'])]"
        assert await run(agent, code) == ["file:///a.bin", "application/zip", [0, 255]]
        code = "const { data } = (await tools.crm_media({}))[1];\n[data instanceof Uint8Array, data[0]]"
        assert await agent.result("run_code", language="javascript", code=code) == [True, 0x89]


async def test_errors_of_a_tool_can_be_caught(stepbox, old):
    promised = tool("promised") | {"outputSchema": {"type": "object", "properties": {"result": {}}}}
    promised["outputSchema"]["required"] = ["result"]
    async with stepbox.serve(tools_from(stepbox, crm=CRM, old=old.config([promised]))) as agent:
        assert "no such deal" in await caught(agent, "tools.crm_fail(reason='no such deal')")
        assert "wrong arguments" in await caught(agent, "tools.crm_list_deals(stage=1)")
        assert "gave no reason" in await caught(agent, "tools.old_reply(content=[], isError=True)")
        assert "does not fit its output schema" in await caught(agent, "tools.old_promised()")
        image = {"type": "image", "mimeType": "image/png", "data": "?"}
        assert "not valid base64" in await caught(agent, f"tools.old_reply(content=[{image}])")
        assert "larger than 16MiB" in await caught(agent, "tools.old_flood()")
        assert await run(agent, "await tools.old_reply(content=[])") is None


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
async def test_an_http_server_gets_its_headers_and_is_used_again_after_dying(stepbox, revision):
    stepbox.env["CRM_TOKEN"] = SECRET
    with crm_over_http(revision) as port:
        headers = {"Authorization": "Bearer ${CRM_TOKEN}"}
        crm = {"type": "http", "url": f"http://127.0.0.1:{port}/mcp/?key={SECRET}-2", "headers": headers}
        async with stepbox.serve(tools_from(stepbox, crm=crm | {"startTimeout": PATIENCE})) as agent:
            assert await run(agent, "await tools.crm_header(name='authorization')") == f"Bearer {SECRET}"
            assert (await caught(agent, f"tools.crm_fail(reason='bad token {SECRET}')")).endswith("bad token ***")
            assert await run(agent, "await tools.crm_revision()") == revision
            assert "larger than 16MiB" in await caught(agent, "tools.crm_flood()")
            died = await caught(agent, "tools.crm_die()")
            assert "`crm`" in died and "may have run" in died and SECRET not in died
            down = await caught(agent, "tools.crm_quote(text='a')")
            assert "`crm`" in down and "not sent" in down and SECRET not in down
            # The second time, the server has been replaced between calls and knows no session.
            for _ in range(2):
                with crm_over_http(revision, port):
                    assert await run(agent, "await tools.crm_quote(text='back')") == "back"


async def test_names_that_collide_or_are_no_identifiers_still_reach_their_own_tools(stepbox, old):
    long = "x" * 100
    listed = ["get.user", "a-b", "a_b", long + "1", long + "2"]
    flag = tools_from(stepbox, **{"1st try": old.config(map(tool, listed))})
    renamed = dict(re.findall(r"the tool `(\S+)` .* is called `(\w+)`", start_and_stop(stepbox, flag).stderr))
    assert list(renamed) == listed[1:]
    async with stepbox.serve(flag) as agent:
        for original, name in (renamed | {"get.user": "mcp_1st_try_get_user"}).items():
            assert (await run(agent, f"await tools.{name}()"))["tool"] == original


async def test_malformed_tools_do_not_lose_the_server(stepbox, old):
    odd = tool("odd", properties={"n": {"type": "integer", "required": True}, "rest": {"$ref": "#/nowhere"}})
    flag = tools_from(stepbox, old=old.config([odd, {"name": "bare"}, {"description": "no name"}, tool("odd")]))
    warnings = start_and_stop(stepbox, flag).stderr
    for expected in ("the tool `odd`", "the tool `bare`", "number 11", "`odd` twice"):
        assert expected in warnings
    async with stepbox.serve(flag) as agent:
        assert (await run(agent, "await tools.old_odd(n=1, rest=[2])"))["arguments"] == {"n": 1, "rest": [2]}
        assert "wrong arguments" in await caught(agent, "tools.old_odd(n='one')")
        assert (await run(agent, "await tools.old_bare()"))["tool"] == "bare"


async def test_the_gate_stands_before_each_call(stepbox, old, mode):
    questions = []

    async def user(_context, request):
        questions.append(request.message)
        return ElicitResult(action="accept", content={"approve": len(questions) == 1})

    flags = tools_from(stepbox, old=old.config([tool("send")])), "--refuse=tool:old_die", "--ask=tool:old_send"
    async with stepbox.serve(*flags, mode=mode, elicitation_callback=user) as agent:
        assert "does not allow" in await caught(agent, "tools.old_die()")
        assert (await run(agent, "await tools.old_send(to='ann')"))["arguments"] == {"to": "ann"}
        assert "denied" in await caught(agent, "tools.old_send(to='bob')")
    assert old.calls() == ["send"]
    assert len(questions) == 2 and "old_send" in questions[0] and "ann" in questions[0]


async def test_calls_count_against_the_budget(stepbox, old):
    async with stepbox.serve(tools_from(stepbox, old=old.config()), "--max-calls=2") as agent:
        error = await agent.error("run_code", language="python", code="for _ in range(5):\n    await tools.old_pid()")
    assert error["kind"] == "denied"
    assert old.calls() == ["pid", "pid"]


async def test_a_server_that_dies_fails_that_call_only_and_is_started_again(stepbox, old):
    async with stepbox.serve(tools_from(stepbox, crm=CRM, old=old.config())) as agent:
        before = await run(agent, "await tools.old_pid()")
        message = await caught(agent, "tools.old_die()")
        assert "`old`" in message and "may have run" in message
        assert await run(agent, "await tools.crm_quote(text='fine')") == "fine"
        assert await run(agent, "await tools.old_pid()") != before
    assert old.calls() == ["pid", "die", "pid"]


async def test_a_call_that_hangs_is_cancelled_and_only_a_frozen_server_is_replaced(stepbox, old):
    async with stepbox.serve(tools_from(stepbox, crm=CRM, old=old.config(callTimeout="3s"))) as agent:
        before = await run(agent, "await tools.old_pid()")
        message = await caught(agent, "tools.old_hang()")
        assert "`old`" in message and "did not answer within 3s" in message
        cancelled = await old.wait_for("notifications/cancelled")
        assert cancelled["params"]["requestId"] == old.received("tools/call")[1]["id"]
        assert await run(agent, "await tools.old_pid()") == before

        assert "did not answer" in await caught(agent, "tools.old_freeze()")
        assert await run(agent, "await tools.crm_quote(text='fine')") == "fine"
        assert await run(agent, "await tools.old_pid()") != before
    assert old.calls() == ["pid", "hang", "pid", "freeze", "pid"]


async def test_cancelling_a_run_cancels_its_call(stepbox, old):
    flags = tools_from(stepbox, old=old.config(callTimeout="1h")), "--timeout=1h"
    async with stepbox.serve(*flags) as agent:
        async with anyio.create_task_group() as group:
            group.start_soon(run, agent, "await tools.old_hang()")
            call = await old.wait_for("tools/call")
            group.cancel_scope.cancel()
        assert (await old.wait_for("notifications/cancelled"))["params"]["requestId"] == call["id"]


async def test_a_frozen_server_behind_a_launcher_ends_when_stepbox_is_killed(stepbox, old, listener):
    server = old.config()
    server |= {"command": "sh", "args": ["-c", '"$@"; exit', "launcher", server["command"], *server["args"]]}
    code = f"await tools.old_freeze(port={listener.socket.getsockname()[1]})"
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "run_code", "arguments": {"language": "python", "code": code}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    command = [stepbox.program, "mcp", tools_from(stepbox, old=server)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=stepbox.root, env=stepbox.env, **pipes) as process:
        try:
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            connection = await listener.accept()
        finally:
            process.kill()
    with connection:
        assert connection.recv(1) == b""


async def test_a_child_gets_only_a_small_environment_and_its_own(stepbox, old, tmp_path):
    stepbox.env |= {"PRIVATE": SECRET, "REGION": "north", "EMPTY": ""}
    env = {"A": "${REGION}/${env:REGION}", "B": "${UNSET:-south} ${EMPTY:-west} $REGION", "PORT": 80}
    async with stepbox.serve(tools_from(stepbox, old=old.config(env=env, cwd=str(tmp_path)))) as agent:
        child = await run(agent, "await tools.old_environment()")
    assert [child["env"][name] for name in env] == ["north/north", "south west $REGION", "80"]
    assert child["env"]["HOME"] == stepbox.env["HOME"]
    assert not {"PRIVATE", "REGION", "STEPBOX_STATE_DIR"} & set(child["env"])
    assert Path(child["cwd"]) == tmp_path.resolve()


async def test_requests_from_a_server_are_declined(stepbox, old):
    requests = {
        "roots/list": {},
        "sampling/createMessage": {"messages": [], "maxTokens": 1},
        "elicitation/create": {"message": "Password?", "requestedSchema": {"type": "object", "properties": {}}},
    }
    async with stepbox.serve(tools_from(stepbox, old=old.config())) as agent:
        for method, params in requests.items():
            answer = await run(agent, f"await tools.old_ask(method={method!r}, params={params})")
            assert "error" in answer or answer["result"] == {"action": "decline"}
    assert old.received("initialize")[0]["params"]["capabilities"] == {}


async def test_a_hundred_tools_keep_the_description_short_and_can_be_looked_up(stepbox, old):
    about = {"description": "Reads one page of a ledger, with its entries in the order in which they were booked."}
    page = {"properties": {"account": {"type": "string"}, "page": {"type": "integer"}}, "required": ["account"]}
    listed = [tool(f"read-ledger-{number}", **page) | about for number in range(99)]
    listed.append(tool("zip-invoices", **page) | {"description": "Archives overdue invoices."})
    async with stepbox.serve(tools_from(stepbox, old=old.config(listed))) as agent:
        description = agent.tools["run_code"].description
        assert len(description) < 8500 and "tools._find" in description
        found = await run(agent, "tools._find('overdue invoices')")
        assert "old_zip_invoices(account: string, page?: integer)" in found and "ledger" not in found
        assert (await run(agent, "await tools.old_zip_invoices(account='a')"))["tool"] == "zip-invoices"


def test_tools_beyond_the_limit_are_left_out_with_a_warning(stepbox, old):
    flag = tools_from(stepbox, old=old.config(tool(f"t{number}") for number in range(1100)))
    assert "`old` lists more than 1000 tools" in start_and_stop(stepbox, flag).stderr


class Refusing(BaseHTTPRequestHandler):
    """Quotes the request in its refusal."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(403, explain=f"{self.path} {self.headers}")

    def log_message(self, *_):
        pass


async def test_servers_that_cannot_be_used_are_warnings_without_secrets(stepbox, old, listener):
    def http(port):
        return {"url": f"http://127.0.0.1:{port}/mcp?key={SECRET}", "headers": {"X-Key": SECRET}}

    with HTTPServer(("127.0.0.1", 0), Refusing) as refusing, socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        threading.Thread(target=refusing.serve_forever, daemon=True).start()
        unusable = {
            "missing": ({"command": "/no/such/program", "env": {"KEY": SECRET}}, "cannot run `/no/such/program`"),
            "exits": ({"command": sys.executable, "args": ["-c", ""]}, "ended"),
            "lost": (CRM | {"cwd": "/no/such/folder"}, "`cwd`"),
            "unset": (CRM | {"env": {"KEY": "${NOT_SET}"}}, "`NOT_SET`"),
            "prompted": (CRM | {"env": {"KEY": "${input:key}"}}, "${input:"),
            "legacy": (http(refusing.server_port) | {"type": "sse"}, "`sse`"),
            "silent": (http(listener.socket.getsockname()[1]) | {"startTimeout": "200ms"}, "did not start"),
            "down": (http(not_listening.getsockname()[1]), "cannot connect"),
            "refusing": (http(refusing.server_port), "403"),
        }
        servers = {name: server for name, (server, _) in unusable.items()}
        off = {"command": "/no/such/program", "disabled": True}
        flag = tools_from(stepbox, **servers, off=off, old=old.config(autoApprove=[SECRET]))
        warnings = start_and_stop(stepbox, flag).stderr
        async with stepbox.serve(flag) as agent:
            assert "pid" in await run(agent, "await tools.old_pid()")
        refusing.shutdown()
    for name, (_, reason) in unusable.items():
        [warning] = [line for line in warnings.splitlines() if f"`{name}` is left out" in line]
        assert reason in warning
    assert "`autoApprove`" in warnings and "`off`" not in warnings and SECRET not in warnings


async def test_a_file_of_vs_code_works_with_its_comments(stepbox, old):
    server = json.dumps(old.config(type="stdio", cwd="${workspaceFolder}"))
    file = stepbox.write(".vscode/mcp.json", f'\ufeff// Our servers\n{{"servers": {{"old": {server},}}}}')
    async with stepbox.serve(f"--tools-from={file}") as agent:
        assert Path((await run(agent, "await tools.old_environment()"))["cwd"]) == stepbox.root.resolve()


def test_a_file_that_starts_stepbox_on_itself_does_not_recurse(stepbox):
    # The count stops the chain even if the guard is broken.
    script = 'echo >> starts; [ $(wc -l < starts) -lt 9 ] && exec "$0" mcp --tools-from servers.json'
    flag = tools_from(stepbox, itself={"command": "sh", "args": ["-c", script, stepbox.program]})
    warnings = start_and_stop(stepbox, flag).stderr
    assert "without end" in warnings and "`itself` is left out" in warnings


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"mcpServers": ', "not valid JSON"),
        ("[]", "must have the form"),
        ('{"mcpServers": {"a": {}}}', "`command` or `url`"),
        ('{"mcpServers": {"a": {"command": "x", "env": "SECRET"}}}', "`env` must be"),
        ('{"mcpServers": {"a": {"command": "x", "callTimeout": 0}}}', "`callTimeout` must be"),
        ('{"mcpServers": {"a": {"url": "nowhere?key=SECRET"}}}', "`url` must be"),
        pytest.param(" " * (1 << 20) + "{}", "larger than 1MiB", id="large"),
    ],
)
def test_a_malformed_file_is_refused(stepbox, text, reason):
    file = stepbox.write("servers.json", text.replace("SECRET", SECRET))
    done = start_and_stop(stepbox, f"--tools-from={file}")
    assert done.returncode != 0
    assert reason in done.stderr and "servers.json" in done.stderr and SECRET not in done.stderr
