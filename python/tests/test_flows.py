import asyncio

import pytest

import stepbox
from stepbox import Sandbox

FLOW = "f/sales/enquiry_to_quote"
CRM = {"POST https://crm.example.com/deals": {"status": 201, "json": {"id": "D-1"}}}
PRICE = {"price": {"list_price": 3840, "policy_percent": 15}}
YES = {"approved": True}


@pytest.fixture
def sandbox(quotes):
    return Sandbox(workspace=quotes)


@pytest.fixture
def flow(sandbox):
    return sandbox.load(FLOW)


def test_a_script_is_loaded_and_imported(sandbox):
    assert sandbox.load("f/sales/list_price").run({"units": 60, "unit_price": 64}).unwrap() == 3840
    assert sandbox.run("from f.sales.list_price import main as price\nprice(2, 3)").unwrap() == 6
    assert isinstance(sandbox.run("def (").error, stepbox.StepSyntaxError)


def test_what_cannot_be_loaded_raises(sandbox):
    with pytest.raises(stepbox.BadArgsError, match="f/sales/nothing"):
        sandbox.load("f/sales/nothing")
    with pytest.raises(stepbox.BadArgsError, match="workspace"):
        Sandbox().load(FLOW)


def test_an_environment_applies(quotes):
    sandbox = Sandbox(workspace=quotes, environment="staging", allow_var=["*"])
    assert "staging" in sandbox.run("import wmill\nwmill.get_variable('f/sales/crm_url')").unwrap()


def test_a_flow_runs_through_as_a_test(flow):
    events = []
    options = {"stubs": CRM, "answers": {"review": YES}, "skip_waits": True}
    record = flow.run({"units": 60}, on_event=events.append, **options)
    assert (record.unwrap()["deal_id"], record.result["total"], record.test, record.run_id) == ("D-1", 3072, True, None)
    assert [call["mode"] for call in record.calls if call["kind"] == "http"] == ["stubbed"]
    assert [event["step"]["id"] for event in events if event["event"] == "step_ended"][-1] == "follow_up"
    assert asyncio.run(flow.run_async(**options)).result == record.result
    assert flow.schema["properties"]["units"]["default"] == 60


def test_a_failed_flow_names_its_step(flow):
    with pytest.raises(stepbox.StepError, match=r"step price: .*broken") as raised:
        flow.run(stubs={"price": {"throw": "broken"}}).unwrap()
    assert raised.value.step_id == "price"


def test_one_step_runs_alone(flow):
    record = flow.run_step("quote", results=PRICE, resume={"approved": False})
    assert record.unwrap() == {"discount_percent": 15, "total": 3264}
    assert {argument["name"]: argument["value"] for argument in record.arguments}["list_price"] == 3840
    awaited = flow.run_step_async("quote", {"list_price": 100}, results=PRICE, resume=YES, inputs={"asked_percent": 1})
    assert asyncio.run(awaited).unwrap()["total"] == 99
    assert flow.run_step("quote", results=PRICE, resume=YES, source="def main(**args): return 1").unwrap() == 1


def test_a_step_without_its_state_raises(sandbox, flow):
    with pytest.raises(stepbox.BadArgsError, match="needs what is not known"):
        flow.run_step("quote")
    with pytest.raises(stepbox.BadArgsError, match="is not a flow"):
        sandbox.load("f/sales/list_price").run_step("a")


def test_a_stored_run_is_answered_from_another_sandbox(quotes, flow):
    waiting = flow.run(store=True, stubs=CRM, skip_waits=True)
    assert waiting.status == "waiting"
    with pytest.raises(stepbox.WaitingError, match=waiting.run_id):
        waiting.unwrap()

    run = Sandbox(workspace=quotes).stored_run(waiting.run_id)
    [question] = run.interactions()
    assert (question["step_id"], question["schema"]["required"]) == ("review", ["approved"])
    assert "asks for 20% off" in question["prompt"]
    assert run.resume().status == asyncio.run(run.resume_async()).status == "waiting"
    with pytest.raises(stepbox.BadArgsError, match="approved"):
        run.answer(question["id"], {"approved": "perhaps"})
    assert run.answer(question["id"], YES).unwrap()["total"] == 3072
    assert (run.record().status, run.interactions()) == ("ok", [])

    for name in run.run_id, "last":
        assert flow.run_step("quote", from_run=name).unwrap()["total"] == 3072


def test_a_new_run_goes_on_from_one_that_failed(sandbox, flow):
    run = sandbox.stored_run(flow.run(store=True, stubs=CRM, skip_waits=True).run_id)
    run.cancel()
    new = run.resume(from_failed=True)
    assert (new.status, run.record().status) == ("waiting", "failed")
    assert new.run_id != run.run_id


def test_a_real_run_needs_an_approver_who_may_refuse(sandbox, flow):
    run = sandbox.stored_run(flow.run(store=True).run_id)
    question = run.interactions()[0]["id"]
    with pytest.raises(stepbox.BadArgsError):
        run.answer(question, YES)
    assert isinstance(asyncio.run(run.answer_async(question, approver="sales", deny=True)).error, stepbox.FlowError)


def test_a_stored_run_is_cancelled(sandbox, flow):
    run = sandbox.stored_run(flow.run(store=True).run_id)
    assert isinstance(run.cancel().error, stepbox.RunCancelledError)
    assert run.interactions() == []


def test_an_unknown_run_raises(sandbox):
    with pytest.raises(stepbox.BadArgsError, match="nothing"):
        sandbox.stored_run("nothing")
