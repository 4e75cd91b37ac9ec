import asyncio
import contextvars
import functools
import threading
from typing import Annotated, Any, Literal, TypedDict

import pytest
from conftest import PATIENCE

import stepbox
from stepbox import Sandbox, Tool


class Line(TypedDict):
    sku: str
    units: int


def order(lines: list[Line], speed: Literal["slow", "fast"] = "slow", note: Annotated[str | None, "Free text."] = None):
    """Places an order.

    Args:
        lines: What to send.
    """
    return sum(line["units"] for line in lines)


async def double(n: "int") -> "Unknown":  # noqa: F821
    await asyncio.sleep(0)
    return 2 * n


def test_a_tool_is_described_by_its_function():
    tool = Tool(order)
    line = {"sku": {"type": "string"}, "units": {"type": "integer"}}
    assert (tool.name, tool.description.splitlines()[0]) == ("order", "Places an order.")
    assert tool.schema == {
        "type": "object",
        "properties": {
            "lines": {
                "type": "array",
                "items": {"type": "object", "properties": line, "required": ["sku", "units"]},
                "description": "What to send.",
            },
            "speed": {"type": "string", "enum": ["slow", "fast"], "default": "slow"},
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "Free text.", "default": None},
        },
        "required": ["lines"],
        "additionalProperties": False,
    }
    assert Tool(double).schema["properties"] == {"n": {"type": "integer"}}


def test_a_parameter_that_json_cannot_fill_needs_a_schema():
    def start(thread: threading.Thread):
        return thread

    with pytest.raises(TypeError, match=r"`start`.*`thread`.*schema="):
        Sandbox(tools=[start])
    tool = Tool(start, name="echo", description="Repeats.", schema={"type": "object"})
    assert Sandbox(tools=[tool]).run("await tools.echo(thread=1)").unwrap() == 1


def test_names_are_checked():
    with pytest.raises(stepbox.BadArgsError, match="two tools"):
        Sandbox(tools=[order, order])
    with pytest.raises(stepbox.BadArgsError, match="a name is a letter"):
        Sandbox(tools=[lambda: 1])


def test_a_step_cannot_replace_what_a_partial_has_bound():
    def orders(user: str, **filters: Any):
        return [user, filters]

    sandbox = Sandbox(tools=[functools.partial(orders, user="own")])
    assert sandbox.run("await tools.orders(open=True)").unwrap() == ["own", {"open": True}]
    assert "wrong arguments" in sandbox.run("await tools.orders(user='other')").error.message


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "await tools.double(n=tools.order.sync(lines=[{'sku': 'a', 'units': 21}]))"),
        ("javascript", "await tools.double({ n: await tools.order({ lines: [{ sku: 'a', units: 21 }] }) })"),
    ],
)
def test_plain_and_async_tools_serve_both_kinds_of_run(language, code):
    sandbox = Sandbox(tools=[order, double])
    for record in sandbox.run(code, language=language), asyncio.run(sandbox.run_async(code, language=language)):
        assert record.unwrap() == 42
        assert [(call["name"], call["result"]) for call in record.calls] == [("order", 21), ("double", 42)]


def test_a_plain_function_may_return_an_awaitable():
    assert Sandbox(tools=[Tool(lambda n: double(n), name="f")]).run("await tools.f(n=2)").unwrap() == 4


def test_wrong_arguments_never_reach_a_tool():
    assert "wrong arguments" in Sandbox(tools=[double]).run("await tools.double(n='2')").error.message


@pytest.mark.parametrize("error", [ValueError("no \ud800"), SystemExit("no"), asyncio.CancelledError("no")])
def test_a_step_can_catch_a_tools_error(error):
    def plain():
        raise error

    async def awaited():
        raise error

    code = "try:\n    await getattr(tools, name)()\nexcept Exception as e:\n    said = str(e)\nsaid"
    for name in "plain", "awaited":
        said = Sandbox(tools=[plain, awaited]).run(code, {"name": name}).unwrap()
        assert said.startswith(f"{type(error).__name__}: no")


def test_a_result_that_is_not_json_is_an_error():
    assert "cannot be JSON" in Sandbox(tools=[Tool(lambda: object(), name="f")]).run("await tools.f()").error.message


def test_plain_tools_overlap():
    barrier = threading.Barrier(20, timeout=PATIENCE)
    code = "await Promise.all(Array.from({ length: 20 }, () => tools.meet({})))"
    record = Sandbox(tools=[Tool(lambda: barrier.wait(), name="meet")]).run(code, language="javascript")
    assert sorted(record.unwrap()) == list(range(20))


def test_a_tool_can_use_the_sandbox():
    def fall(n: int):
        return sandbox.run("await tools.fall(n=n)", {"n": n - 1}).unwrap() + 1 if n else 0

    sandbox = Sandbox(tools=[fall])
    assert fall(4) == 4


def test_tools_have_their_own_callers_loop_and_context():
    user = contextvars.ContextVar("user")

    def plain():
        return user.get()

    async def awaited():
        return [user.get(), id(asyncio.get_running_loop())]

    step = Sandbox(tools=[plain, awaited]).prepare("[await tools.plain(), *await tools.awaited()]")

    async def one(name):
        user.set(name)
        assert (await step.run_async()).unwrap() == [name, name, id(asyncio.get_running_loop())]

    async def many():
        await asyncio.gather(*map(one, range(40)))

    asyncio.run(many())
    asyncio.run(many())
    user.set("blocking")
    assert step.run().unwrap()[:2] == ["blocking", "blocking"]


def test_an_async_tool_is_cancelled_when_the_run_ends():
    started, cancelled = threading.Event(), threading.Event()

    async def hang():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    sandbox = Sandbox(tools=[hang, Tool(lambda: started.wait(PATIENCE), name="started")])
    assert sandbox.run("await Promise.race([tools.hang({}), tools.started({})])", language="javascript").unwrap()
    assert cancelled.wait(PATIENCE)


def test_a_stuck_plain_tool_does_not_hold_the_run():
    release = threading.Event()
    record = Sandbox(tools=[Tool(lambda: release.wait(), name="stuck")]).run("await tools.stuck()", timeout=0.1)
    release.set()
    assert isinstance(record.error, stepbox.StepTimeoutError)


def test_a_run_can_have_its_own_tools(sandbox):
    for n in 1, 2:
        assert sandbox.run("await tools.f()", tools=[Tool(lambda n=n: n, name="f", schema={})]).unwrap() == n
    assert "no tool `f`" in sandbox.run("await tools.f()").error.message
