"""No call gets more than the operator gave at the start."""

import json
import shutil

import pytest

pytestmark = pytest.mark.anyio

FLOW = "f/sales/enquiry_to_quote"
TOKEN = "example-crm-token"
REFERENCE = "$var:f/sales/crm_token"
# Masking would hide a secret that came back as it is.
REVERSE = "def main(text):\n    return text[::-1]\n"


def reversing_flow(expression):
    def step(name, expression):
        transforms = {"text": {"type": "javascript", "expr": expression}}
        return {"id": name, "value": {"type": "script", "path": "f/odd/reverse", "input_transforms": transforms}}

    first = step("a", "'x'") | {"suspend": {"required_events": 1}}
    return json.dumps({"value": {"modules": [first, step("b", expression)]}})


async def test_a_call_cannot_ask_for_grants_or_limits(agent, listener):
    fetch = {"language": "javascript", "code": f"await fetch('{listener.url}')"}
    assert (await agent.error("run_code", **fetch))["kind"] == "denied"
    for name, value in {"allow_private": listener.authority, "environment": "local", "timeout": "1h"}.items():
        record = await agent.call("run_code", **fetch, **{name: value})
        assert record["error"]["kind"] == "denied" and name in record["warnings"][0]["message"]
    assert not listener.was_called()


async def test_editing_the_settings_grants_nothing_to_a_running_server(stepbox, listener):
    async with stepbox.serve("--environment=local") as agent:
        stepbox.write("stepbox.toml", f'[environments.local]\nallow_private = ["{listener.authority}"]\n')
        error = await agent.error("run_code", language="javascript", code=f"await fetch('{listener.url}')")
    assert error["kind"] == "denied" and not listener.was_called()


async def test_a_reference_that_a_model_wrote_stays_text(stepbox):
    stepbox.write("f/odd/reverse.py", REVERSE)
    for name, expression in {"input": "flow_input.text", "result": "results.a", "answer": "resume.text"}.items():
        stepbox.write(f"f/odd/{name}.flow/flow.yaml", reversing_flow(expression))
    args, text = {"text": REFERENCE}, REFERENCE[::-1]
    assert stepbox.command("run", "f/odd/reverse", "--args", json.dumps(args))["result"] == TOKEN[::-1]

    async with stepbox.serve("--tool=f/odd/reverse") as agent:
        assert await agent.result("run_code", language="python", code=REVERSE, args=args) == text
        assert await agent.result("test_run_script", path="f/odd/reverse", args=args) == text
        assert await agent.result("f_odd_reverse", **args) == text
        for name, state in [
            ("input", {"args": args}),
            ("input", {"flow_input": args}),
            ("result", {"results": {"a": REFERENCE}}),
            ("result", {"stubs": {"a": {"result": REFERENCE}}}),
            ("answer", {"resume": args}),
        ]:
            assert await agent.result("test_run_step", flow=f"f/odd/{name}", step_id="b", **state) == text, state
        for name in ("input", "result", "answer"):
            await agent.call("test_run_flow", flow=f"f/odd/{name}", args=args, stubs={"a": {"result": REFERENCE}})
            assert await agent.result("runs_answer", run_id="last", interaction_id="a", answer=args) == text, name
            assert await agent.result("test_run_step", flow=f"f/odd/{name}", step_id="b", from_run="last") == text


async def test_a_models_code_reads_only_granted_variables(stepbox):
    code = "import wmill\ndef main():\n    return wmill.get_variable('f/sales/crm_token')"
    async with stepbox.serve() as agent:
        assert (await agent.error("run_code", language="python", code=code))["kind"] == "denied"
        in_step = await agent.error("test_run_step", flow="f/sales/price", step_id="list", source=code)
        assert in_step["kind"] == "denied"
    async with stepbox.serve("--allow-var=f/sales/*") as agent:
        assert await agent.result("run_code", language="python", code=code) == "***"


async def test_source_in_place_of_a_steps_own_does_not_get_its_secrets(stepbox):
    source = "export const main = (token) => [...token].reverse().join('')"
    step = {"flow": FLOW, "step_id": "crm", "args": {"total": 1}, "source": source}
    async with stepbox.serve("--allow-var=f/sales/*") as agent:
        assert await agent.result("test_run_step", **step) == TOKEN[::-1]
    async with stepbox.serve() as agent:
        assert "--allow-var" in (await agent.error("test_run_step", **step))["message"]
        assert await agent.result("test_run_step", **step | {"args": {"total": 1, "url": "", "token": "ab"}}) == "ba"


@pytest.mark.parametrize("file", ["f/odd/key.variable.json", "f/odd/key.resource.json", "stepbox.toml"])
async def test_a_models_code_cannot_import_a_file_of_secrets(stepbox, file):
    settings = f'variables = {{ "f/odd/key" = {{ value = "{TOKEN}", secret = true }} }}'
    stepbox.write(file, json.dumps({"value": TOKEN, "is_secret": True}) if file.endswith("json") else settings)
    async with stepbox.serve() as agent:
        await agent.error("run_code", language="javascript", code=f"import key from './{file}';\nkey")
        assert TOKEN not in agent.text


async def test_nothing_outside_the_workspace_is_read(stepbox, agent):
    outside = stepbox.write("../outside.js", "export const main = () => 'from beyond';").resolve()
    (stepbox.root / "f/link.js").symlink_to(outside)
    for path in ("../outside.js", "f/../../outside.js", str(outside), "f/link.js", "f/link"):
        await agent.error("test_run_script", path=path)
        await agent.error("run_code", language="javascript", code=f"import {{ main as m }} from '{path}';\nm()")
        await agent.error("run_code", language="javascript", code=f"import {{ main as m }} from './{path}';\nm()")
    for tool, name in {"validate": "path", "test_run_flow": "flow"}.items():
        assert "outside the workspace" in (await agent.error(tool, **{name: str(outside)}))["message"]
    await agent.error("run_code", language="python", code=f"open('{outside}').read()")

    inside = stepbox.write("f/inside.js", outside.read_text())
    assert await agent.result("test_run_script", path=str(inside)) == "from beyond"
    code = "import { main as m } from './f/inside.js';\nm()"
    assert await agent.result("run_code", language="javascript", code=code) == "from beyond"


async def test_only_test_runs_with_the_servers_own_grants_can_be_changed(stepbox, agent, listener):
    real = stepbox.command("run", FLOW)["run_id"]
    wider = stepbox.command("run", FLOW, "--test", "--allow-private", listener.authority)["run_id"]
    for run, why in {real: "not a test run", wider: "other grants"}.items():
        answer = await agent.error("runs_answer", run_id=run, interaction_id="review", answer={"approved": True})
        assert why in answer["message"]
        for tool in ("runs_resume", "runs_cancel"):
            assert why in (await agent.error(tool, run_id=run))["message"]
        assert (await agent.call("runs_show", run_id=run))["status"] == "waiting"


async def test_the_runs_of_another_workspace_are_out_of_sight(stepbox, agent):
    other = shutil.copytree(stepbox.root, stepbox.root.with_name("other"))
    run = stepbox.command("run", FLOW, "--test", cwd=other)["run_id"]
    assert await agent.result("runs_list") == []
    assert "has no run" in (await agent.error("runs_show", run_id=run))["message"]
    assert "has no run" in (await agent.error("test_run_step", flow=FLOW, step_id="review", from_run=run))["message"]
