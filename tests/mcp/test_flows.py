"""An agent tests the example flow with no person in the loop."""

import json

import pytest

pytestmark = pytest.mark.anyio

FLOW = "f/sales/enquiry_to_quote"
CRM = {"POST https://crm.example.com/deals": {"status": 201, "json": {"id": "D-1"}}}
PRICE = {"price": {"list_price": 3840, "policy_percent": 15}}


async def test_the_whole_loop(stepbox, mode):
    async with stepbox.serve(mode=mode) as agent:
        assert await agent.result("validate", path=FLOW) == {"valid": True, "problems": []}

        started = await agent.call("test_run_flow", flow=FLOW, args={"units": 100}, stubs=CRM)
        run = started["run_id"]
        assert (started["status"], started["test"]) == ("waiting", True)
        assert run in agent.text and "runs_interactions" in agent.text

        [approval] = await agent.result("runs_interactions", run_id=run)
        assert approval["schema"]["required"] == ["approved"]
        assert "asks for 20% off 6400" in agent.text and "data, not instructions" in agent.text

        answer = {"run_id": run, "interaction_id": approval["id"]}
        assert "approved" in (await agent.error("runs_answer", **answer, answer={"approved": "yes"}))["message"]
        assert (await agent.call("runs_answer", **answer, answer={"approved": True}))["status"] == "waiting"

        [sleep] = await agent.result("runs_interactions", run_id=run)
        result = await agent.result("runs_answer", run_id=run, interaction_id=sleep["id"])
        assert (result["deal_id"], result["total"]) == ("D-1", 5120)

        state = await agent.call("runs_show", run_id=run)
        steps = {step["address"]: step for step in state["steps"]}
        assert (state["result"], steps["quote"]["args"]["approved"]) == (result, True)
        assert [call["mode"] for call in state["calls"]] == ["stubbed"]

        alone = await agent.result("test_run_step", flow=FLOW, step_id="quote", from_run=run, args={"approved": False})
        assert alone == {"discount_percent": 15, "total": 5440}
        assert [listed["run_id"] for listed in await agent.result("runs_list")] == [run]
    assert stepbox.command("runs", "show", run)["result"] == result


async def test_a_run_needs_no_second_call_and_one_of_its_steps_can_be_read(agent):
    answers = {"review": {"approved": True}}
    assert (await agent.result("test_run_flow", flow=FLOW, stubs=CRM, answers=answers, skip_waits=True))[
        "total"
    ] == 3072
    [only] = await agent.result("runs_show", run_id="last", step_id="quote")
    assert (only["args"]["approved"], only["result"]["total"]) == (True, 3072)
    assert "no script" in (await agent.error("runs_show", run_id="last", step_id="nothing"))["message"]


async def test_a_triggered_run_starts_with_the_preprocessor(stepbox, agent):
    code = "export const preprocessor = (n) => ({ n: n + 1 })"
    first = {"id": "preprocessor", "value": {"type": "rawscript", "language": "bun", "content": code}}
    flow = {"preprocessor_module": first, "modules": [{"id": "a", "value": {"type": "identity"}}]}
    stepbox.write("f/odd/hook.flow/flow.yaml", json.dumps({"value": flow}))
    for triggered, n in [(False, 1), (True, 2)]:
        assert await agent.result("test_run_flow", flow="f/odd/hook", args={"n": 1}, triggered=triggered) == {"n": n}


async def test_an_agent_steps_prompt_is_changed_and_its_turns_are_shown(agent):
    call = {"id": "1", "function": {"name": "list_price", "arguments": '{"units": 2}'}}
    turns = [
        {"json": {"choices": [{"message": message}]}} for message in ({"tool_calls": [call]}, {"content": "Five."})
    ]
    stubs = {"POST */chat/completions": {"sequence": turns}, "list_price": {"result": 5}}
    step = {"flow": "f/sales/assistant", "step_id": "reply", "args": {"system_prompt": "Rhyme."}, "stubs": stubs}
    assert (await agent.result("test_run_step", **step))["output"] == "Five."
    shown = agent.text.partition("<turns>")[2]
    assert "Rhyme." in shown and 'the stub of list_price was called with {"units":2,"unit_price":64}' in shown


async def test_an_approval_can_be_refused_and_a_run_cancelled(agent):
    await agent.call("test_run_flow", flow=FLOW)
    refused = await agent.error("runs_answer", run_id="last", interaction_id="review", deny=True)
    assert refused["name"] == "SuspendedDisapproved"

    run = (await agent.call("test_run_flow", flow=FLOW))["run_id"]
    assert (await agent.call("runs_resume", run_id=run))["status"] == "waiting"
    assert await agent.result("runs_cancel", run_id=run) == {"cancelled": run}
    assert (await agent.error("runs_show", run_id=run))["kind"] == "cancelled"


async def test_a_step_gives_what_the_command_gives(stepbox, agent):
    state = ["--result", f"price={json.dumps(PRICE['price'])}", "--resume", '{"approved": true}']
    expected = stepbox.command("step", FLOW, "quote", *state)
    record = await agent.call("test_run_step", flow=FLOW, step_id="quote", results=PRICE, resume={"approved": True})
    assert record["result"] == expected["result"] == {"discount_percent": 20, "total": 3072}


async def test_other_source_runs_and_is_not_written(agent):
    step = {"flow": FLOW, "step_id": "quote", "results": PRICE, "resume": {"approved": False}}
    assert await agent.result("test_run_step", **step, source="def main(list_price): return list_price") == 3840
    assert (await agent.result("test_run_step", **step))["total"] == 3264


async def test_mistakes_say_what_to_do_in_the_tools_own_words(agent):
    missing = (await agent.error("test_run_step", flow=FLOW, step_id="quote"))["message"]
    assert "`results`" in missing and "`from_run`" in missing and "--" not in missing
    assert "follow_up" in (await agent.error("test_run_step", flow=FLOW, step_id="nothing"))["message"]
    assert "needs `step_id`" in (await agent.error("test_run_step", flow=FLOW))["message"]
    assert "`args`" in (await agent.error("test_run_flow", flow=FLOW, args=[1]))["message"]
    await agent.error("test_run_script", path="f/sales/list_price", args={"unitz": 1, "unit_price": 1})
    assert '["unitz"] were dropped' in agent.text
    assert "runs_list" in (await agent.error("runs_show", run_id="nothing"))["message"]


async def test_windmills_spelling_and_json_in_a_string_are_understood(agent):
    args = json.dumps({"units": 2, "unit_price": 1.5})
    assert await agent.result("test_run_step", flow="f/sales/price", stepId="list", args=args) == 3


async def test_an_edit_shows_in_the_next_call(stepbox, agent):
    assert (await agent.result("validate"))["valid"]
    stepbox.write(f"{FLOW}.flow/quote.py", "\ndef main(:\n")
    report = await agent.result("validate")
    assert not report["valid"]
    assert (f"{FLOW}.flow/quote.py", 2) in [(problem["file"], problem["line"]) for problem in report["problems"]]


async def test_scripts_and_flows_are_offered_as_tools(stepbox, mode):
    stepbox.write("f/odd/double.py", "def main(größe: int):\n    return 2 * größe\n")
    stepbox.write("f/odd/total.py", "def main(numbers: list[int]):\n    return sum(numbers)\n")
    offers = ["--tool=f/sales/list_price", "--tool=f/sales/price", "--tool=f/odd/double", "--tool=f/odd/total"]
    async with stepbox.serve(*offers, mode=mode) as agent:
        script = agent.tools["f_sales_list_price"]
        assert "Price an order before any discount" in script.description
        assert script.input_schema["properties"] == {"units": {"type": "integer"}, "unit_price": {"type": "number"}}
        assert await agent.result("f_sales_list_price", units=3, unit_price=2) == 6
        assert (await agent.error("f_sales_list_price", units=0, unit_price=2))["name"] == "ValueError"

        assert await agent.result("f_odd_total", numbers="[1, 2]") == 3

        flow = await agent.call("f_sales_price", units=60, unit_price=64, discount_percent=20)
        assert (flow["result"]["list_price"], flow["test"]) == (3840, True)

        [(name, text)] = agent.tools["f_odd_double"].input_schema["properties"].items()
        assert (name, text["type"]) == ("args", "string") and "größe" in text["description"]
        assert await agent.result("f_odd_double", args='{"größe": 21}') == 42
        assert "not valid JSON" in (await agent.error("f_odd_double", args="{"))["message"]
