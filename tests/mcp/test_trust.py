"""A model gets no secret from a recorded run, gets past no rule, and sees one workspace."""

import json
import shutil

import pytest
from mcp.types import ElicitResult

pytestmark = pytest.mark.anyio

TOKEN = "example-crm-token"
# Masking would hide a secret that came back as it is.
REVERSE = "def main(text):\n    return text[::-1]\n"
GIVE = "import wmill\ndef main(text):\n    return wmill.get_variable('f/sales/crm_token')\n"


def write_flow(stepbox, expression):
    """In `f/odd/flow`, the step `a` returns the secret, and `b` is given the expression."""

    def step(name, path, expression):
        transforms = {"text": {"type": "javascript", "expr": expression}}
        return {"id": name, "value": {"type": "script", "path": path, "input_transforms": transforms}}

    stepbox.write("f/odd/give.py", GIVE)
    stepbox.write("f/odd/echo.py", "def main(text):\n    return text\n")
    modules = [step("a", "f/odd/give", "''"), step("b", "f/odd/echo", expression)]
    stepbox.write("f/odd/flow.flow/flow.yaml", json.dumps({"value": {"modules": modules}}))


async def reverse_from_last_run(stepbox, *flags):
    async with stepbox.serve(*flags) as agent:
        return await agent.call("test_run_step", flow="f/odd/flow", step_id="b", from_run="last", source=REVERSE)


def shows_token(record):
    return TOKEN in json.dumps(record) or TOKEN[::-1] in json.dumps(record)


@pytest.mark.parametrize("expression", ["results.a", "previous_result", "`${results.a}`"])
async def test_a_models_source_gets_a_recorded_secret_masked(stepbox, expression):
    write_flow(stepbox, expression)
    assert stepbox.command("run", "f/odd/flow")["status"] == "ok"
    assert (await reverse_from_last_run(stepbox, "--allow-var=f/sales/*"))["result"] == TOKEN[::-1]
    record = await reverse_from_last_run(stepbox)
    assert not shows_token(record)
    assert record["result"] == "***" and record["warnings"]


async def test_a_models_source_is_denied_a_reference_in_a_recorded_input(stepbox):
    write_flow(stepbox, "flow_input.text")
    assert stepbox.command("run", "f/odd/flow", "-a", "text=$var:f/sales/crm_token")["status"] == "ok"
    assert (await reverse_from_last_run(stepbox, "--allow-var=f/sales/*"))["result"] == TOKEN[::-1]
    record = await reverse_from_last_run(stepbox)
    assert not shows_token(record)
    assert record["error"]["kind"] == "denied"


async def test_a_model_gets_no_secret_from_a_run_that_it_started(stepbox, agent):
    write_flow(stepbox, "results.a")
    assert await agent.result("test_run_flow", flow="f/odd/flow") == "***"
    record = await agent.call("test_run_step", flow="f/odd/flow", step_id="b", from_run="last", source=REVERSE)
    assert record["result"] == "***"


@pytest.mark.parametrize("has_workspace", [True, False])
async def test_run_code_has_one_name_with_and_without_a_workspace(stepbox, tmp_path, has_workspace):
    empty = tmp_path / "empty"
    empty.mkdir()
    for language, name in {"python": "code.py", "javascript": "code.js", "typescript": "code.ts"}.items():
        async with stepbox.serve(f"--refuse={name}", cwd=stepbox.root if has_workspace else empty) as agent:
            assert ("validate" in agent.tools) == has_workspace
            assert (await agent.error("run_code", language=language, code="6 * 7"))["kind"] == "denied"
            other = "javascript" if language == "python" else "python"
            assert await agent.result("run_code", language=other, code="6 * 7") == 42


@pytest.mark.parametrize(
    "content", [None, {}, {"reason": "looks fine"}, {"args": '{"n": 5}'}, {"approve": "true"}, {"approve": 1}]
)
async def test_only_approve_true_approves(stepbox, mode, content):
    answers = [content, {"approve": True}]

    async def user(_context, _request):
        return ElicitResult(action="accept", content=answers.pop(0))

    double = {"language": "python", "code": "2 * n", "args": {"n": 4}}
    async with stepbox.serve("--ask=*", mode=mode, elicitation_callback=user) as agent:
        assert (await agent.error("run_code", **double))["kind"] == "denied"
        assert await agent.result("run_code", **double) == 8


@pytest.mark.parametrize("rule", ["f/odd/echo", "f/odd/echo.py"])
async def test_the_user_is_asked_about_a_script_in_any_spelling(stepbox, rule):
    questions = []

    async def user(_context, request):
        questions.append(request.message)
        return ElicitResult(action="decline")

    write_flow(stepbox, "''")
    stepbox.write("f/odd/call.py", "import wmill\ndef main(path):\n    return wmill.run_script(path, args={'text': 1})")
    spellings = ["f/odd/echo", "f/odd/echo.py", "$res:f/odd/echo"]
    async with stepbox.serve(f"--ask=tool:{rule}", elicitation_callback=user) as agent:
        for path in spellings:
            assert (await agent.error("test_run_script", path="f/odd/call", args={"path": path}))["kind"] == "denied"
    assert len(questions) == len(spellings)


async def test_a_busier_workspace_does_not_hide_this_ones_runs(stepbox):
    stepbox.write("f/odd/same.flow/flow.yaml", "modules: [{id: a, value: {type: identity}}]")
    other = shutil.copytree(stepbox.root, stepbox.root.with_name("other"))
    ours = stepbox.command("run", "f/odd/same", "-a", "whose=ours")["run_id"]
    async with stepbox.serve(cwd=other) as agent:
        for _ in range(1001):
            reply = await agent.client.call_tool("test_run_flow", {"flow": "f/odd/same", "args": {"whose": "theirs"}})
            assert not reply.is_error
    async with stepbox.serve() as agent:
        assert [run["run_id"] for run in await agent.result("runs_list")] == [ours]
        assert (await agent.call("runs_show", run_id="last"))["run_id"] == ours
        assert await agent.result("test_run_step", flow="f/odd/same", step_id="a", from_run="last") == {"whose": "ours"}
