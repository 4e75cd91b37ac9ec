"""The gate's questions, in the middle of a call (older revisions) and as a call's result (the current one)."""

import anyio
import pytest
from mcp import MCPError
from mcp.types import ElicitResult

pytestmark = pytest.mark.anyio

DOUBLE = {"language": "python", "code": "print('ran')\n2 * n", "args": {"n": 4}}


def accept(**content):
    return ElicitResult(action="accept", content=content)


class User:
    def __init__(self, *answers):
        self.answers = list(answers)
        self.questions = []

    async def __call__(self, _context, request):
        self.questions.append(request.message)
        return self.answers.pop(0)


async def test_the_user_sees_the_code_and_approves_or_changes_the_arguments(stepbox, mode):
    user = User(accept(approve=True), accept(approve=True, args='{"n": 50}'))
    async with stepbox.serve("--ask=*", mode=mode, elicitation_callback=user) as agent:
        assert await agent.result("run_code", **DOUBLE) == 8
        assert await agent.result("run_code", **DOUBLE) == 100
    assert 'Arguments: {"n":4}' in user.questions[0] and "2 * n" in user.questions[0]


async def test_a_denial_runs_nothing_and_is_a_result(stepbox, mode):
    denials = [
        (accept(approve=False, reason="not on a Friday"), "not on a Friday"),
        (ElicitResult(action="decline"), "did not approve"),
        (ElicitResult(action="cancel"), "did not approve"),
        (accept(approve=True, args="{"), "not a JSON object"),
    ]
    user = User(*(answer for answer, _ in denials))
    async with stepbox.serve("--ask=*", mode=mode, elicitation_callback=user) as agent:
        for _, reason in denials:
            record = await agent.call("run_code", **DOUBLE)
            assert (record["error"]["kind"], record["logs"], record["usage"]["fuel"]) == ("denied", "", 0)
            assert reason in agent.text


async def test_a_client_that_cannot_ask_is_denied_only_what_needs_asking(stepbox, mode):
    async with stepbox.serve("--ask=step:code.*", "--refuse=f/sales/price*", mode=mode) as agent:
        assert "cannot ask" in (await agent.error("run_code", **DOUBLE))["message"]
        assert "does not allow" in (await agent.error("test_run_flow", flow="./f/sales/price.flow"))["message"]
        step = await agent.error("test_run_step", flow="f/sales/price", step_id="list")
        assert "does not allow" in step["message"]
        assert await agent.result("test_run_script", path="f/sales/list_price", args={"units": 2, "unit_price": 2}) == 4


async def test_each_tool_call_of_a_step_is_asked_about_once(stepbox, mode):
    code = """
import wmill
def main():
    for units in (1, 2, 3):
        try:
            print(wmill.run_script_by_path("f/sales/list_price", {"units": units, "unit_price": 10}))
        except Exception as error:
            print(error)
"""
    stepbox.write("f/odd/caller.py", code)
    user = User(
        accept(approve=True),
        accept(approve=False, reason="too many"),
        accept(approve=True, args='{"units": 9, "unit_price": 1}'),
    )
    async with stepbox.serve("--ask=tool:*", mode=mode, elicitation_callback=user) as agent:
        first, second, third = (await agent.call("test_run_script", path="f/odd/caller"))["logs"].splitlines()
    assert (float(first), "too many" in second, float(third), len(user.questions)) == (10, True, 9, 3)


async def test_the_user_sees_source_that_replaces_a_steps_own(stepbox):
    user, source = User(accept(approve=True)), "export const main = () => 'replaced'"
    async with stepbox.serve("--ask=*", elicitation_callback=user) as agent:
        step = {"flow": "f/sales/price", "step_id": "policy", "results": {"list": 1}, "source": source}
        assert await agent.result("test_run_step", **step, args={"discount_percent": 1}) == "replaced"
    assert source in user.questions[0]


async def test_no_answer_is_a_denial(stepbox):
    async def absent(_context, _request):
        await anyio.sleep_forever()

    async with stepbox.serve("--ask=*", "--ask-timeout=100ms", mode="legacy", elicitation_callback=absent) as agent:
        assert "none came" in (await agent.error("run_code", **DOUBLE))["message"]


async def test_a_handle_works_once_and_only_for_its_own_call(stepbox):
    async with stepbox.serve("--ask=*", elicitation_callback=User()) as agent:

        async def call(arguments, handle=None):
            answers = handle and {"approval": accept(approve=True)}
            return await agent.client.session.call_tool(
                "run_code", arguments, request_state=handle, input_responses=answers, allow_input_required=True
            )

        used, other = (await call(DOUBLE)).request_state, (await call(DOUBLE)).request_state
        assert (await call(DOUBLE, used)).structured_content["result"] == 8
        for arguments, handle in [(DOUBLE, used), (DOUBLE | {"code": "n"}, other), (DOUBLE, "made up")]:
            with pytest.raises(MCPError, match="has been used"):
                await call(arguments, handle)
