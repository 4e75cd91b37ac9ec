"""Large and many calls: the server's memory stays in proportion, and no call uses up another's time."""

import asyncio
import json
import re
import resource
import sys
from pathlib import Path

import pytest
from test_protocol import raw_server, receive, send

pytestmark = pytest.mark.anyio
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads the server's peak memory from /proc")

REVISION = "2025-06-18"
MULTIPLE = 8
CONSTANT = 96 << 20


def call(server, number, tool, **arguments):
    send(server, "tools/call", id=number, params={"name": tool, "arguments": arguments})


def peak_bytes(stepbox, tool, **arguments):
    """The record of one call, and the peak memory of a server that has answered nothing else."""
    with raw_server(stepbox, REVISION) as server:
        call(server, 1, tool, **arguments)
        record = receive(server)["structuredContent"]
        if "output_id" in record:
            call(server, 2, "read_output", output_id=record["output_id"], part="record")
            assert not receive(server)["isError"]
        status = Path(f"/proc/{server.pid}/status").read_text()
    return record, int(re.search(r"VmHWM:\s+(\d+)", status)[1]) << 10


@pytest.fixture
def compiled(stepbox):
    """Compiling the interpreter must not count."""
    stepbox.write("f/odd/count.js", "export const main = (x) => x.length;")
    assert stepbox.command("run", "f/odd/count", "-a", "x=[1]")["result"] == 1


@needs_proc
@pytest.mark.parametrize("tool", ["run_code", "test_run_script", "test_run_flow", "test_run_step", "stubs"])
def test_large_arguments_take_little_host_memory(stepbox, compiled, tool):
    count = 2_000_000
    transforms = {"x": {"type": "javascript", "expr": "flow_input.x"}}
    module = {"id": "a", "value": {"type": "script", "path": "f/odd/count", "input_transforms": transforms}}
    stepbox.write("f/odd/flow.flow/flow.yaml", json.dumps({"modules": [module]}))
    caller = "export const main = async () => (await wmill.runScriptByPath('f/odd/list')).length;"
    stepbox.write("f/odd/call.js", f"import * as wmill from 'windmill-client';\n{caller}")
    zeroes = [0] * count
    arguments = {
        "run_code": {"language": "javascript", "code": "x.length", "args": {"x": zeroes}},
        "test_run_script": {"path": "f/odd/count", "args": {"x": zeroes}},
        "test_run_flow": {"flow": "f/odd/flow", "args": {"x": zeroes}},
        "test_run_step": {"flow": "f/odd/flow", "step_id": "a", "flow_input": {"x": zeroes}},
        "stubs": {"path": "f/odd/call", "stubs": {"path:f/odd/list": {"result": zeroes}}},
    }[tool]

    same_work = f"JSON.parse(`[${{'0, '.repeat({count - 1})}}0]`).length"
    record, baseline = peak_bytes(stepbox, "run_code", language="javascript", code=same_work)
    assert record["result"] == count
    record, peak = peak_bytes(stepbox, "test_run_script" if tool == "stubs" else tool, **arguments)
    # Stubs have a limit of their own on the number of values.
    assert record["result"] == count or (tool == "stubs" and "250000" in record["error"]["message"])
    size = len(json.dumps(zeroes))
    assert peak - baseline < MULTIPLE * size + CONSTANT


@needs_proc
def test_a_large_result_takes_little_host_memory(stepbox, compiled):
    zeroes = "Array(5e6).fill(0)"
    record, baseline = peak_bytes(stepbox, "run_code", language="javascript", code=f"JSON.stringify({zeroes}).length")
    size = record["result"]
    record, peak = peak_bytes(stepbox, "run_code", language="javascript", code=zeroes)
    assert record["result_truncated"] and record["result"].startswith("[0,0,")
    assert peak - baseline < MULTIPLE * size + CONSTANT


def test_a_timeout_fires_while_other_sources_are_being_parsed(stepbox, compiled, listener):
    # The parser reads the name twice as often for each level, until its CPU time is up.
    slow = f"function unused() {{ return {'a<(b = ' * 30}{'x' * 500_000}{')' * 30}; }}"
    stepbox.env["TOKIO_WORKER_THREADS"] = "2"
    with raw_server(stepbox, REVISION, "--timeout=1s", f"--allow-private={listener.authority}") as server:
        call(server, 1, "run_code", language="javascript", code=f"await fetch('{listener.url}')")
        with listener.socket.accept()[0]:
            for number in (2, 3):
                call(server, number, "run_code", language="typescript", code=f"{slow}\n{number}")
            # The ping's answer shows that the server still serves, whatever the speed of the machine.
            send(server, "ping", id=4)
            first = [json.loads(server.stdout.readline()) for _ in range(2)]
    replies = {reply["id"]: reply["result"] for reply in first}
    assert sorted(replies) == [1, 4]
    error, usage = (replies[1]["structuredContent"][key] for key in ("error", "usage"))
    # A parse that held up the timeout would have done so for all of its 5 s.
    assert error["kind"] == "timeout" and usage["duration_us"] < 4_500_000


async def test_calls_that_compute_queue_and_finish(stepbox):
    # Interpreted and long, so that one pause by the kernel cannot use up the timeout.
    rounds = 2 * 10**6
    count = {"language": "javascript", "code": "let count = 0; while (count < n) count++; count", "args": {"n": rounds}}
    async with stepbox.serve("--compile=never") as agent:
        alone = max([(await agent.call("run_code", **count))["usage"]["duration_us"] for _ in range(3)])
    async with stepbox.serve("--compile=never", f"--timeout={5 * alone // 1000 + 1}ms") as agent:
        records = await asyncio.gather(*(agent.call("run_code", **count) for _ in range(64)))
    assert [record["error"] or record["result"] for record in records] == [rounds] * 64
    assert max(record["usage"]["queued_us"] for record in records) > 0


@pytest.fixture
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(4096, hard)), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


async def test_a_thousand_calls_wait_on_the_network_at_once(stepbox, many_descriptors):
    calls = 1000
    waiting = []

    async def answer_when_all_have_come(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        waiting.append(writer)
        if len(waiting) == calls:
            for each in waiting:
                each.write(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 3\r\n\r\nmet")
                each.close()

    meeting = await asyncio.start_server(answer_when_all_have_come, "127.0.0.1", 0, backlog=calls)
    authority = f"127.0.0.1:{meeting.sockets[0].getsockname()[1]}"
    fetch = {"language": "javascript", "code": f"await (await fetch('http://{authority}/')).text()"}
    try:
        async with stepbox.serve(f"--allow-private={authority}") as agent:
            replies = asyncio.gather(*(agent.client.call_tool("run_code", fetch) for _ in range(calls)))
            # As long as the timeout of the first call.
            replies = await asyncio.wait_for(replies, 60)
    finally:
        meeting.close()
        for writer in waiting:
            writer.close()
    assert [reply.structured_content["result"] for reply in replies] == ["met"] * calls
