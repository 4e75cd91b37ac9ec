import asyncio
import threading

import pytest

import stepbox
from stepbox import Question, Sandbox

REFUND = "await tools.refund(amount=amount)"


def plain(function):
    return function


def awaited(function):
    async def wrapper(value):
        await asyncio.sleep(0)
        return function(value)

    return wrapper


def blocking(sandbox, *args):
    return sandbox.run(*args)


def on_a_loop(sandbox, *args):
    return asyncio.run(sandbox.run_async(*args))


@pytest.fixture(params=[plain, awaited])
def kind(request):
    return request.param


@pytest.fixture(params=[blocking, on_a_loop])
def run(request):
    return request.param


@pytest.fixture
def refunded():
    return []


@pytest.fixture
def refund(refunded):
    def refund(amount: int):
        refunded.append(amount)

    return refund


def test_the_step_and_each_tool_call_are_asked_about(kind, run, refund, refunded):
    questions = []
    sandbox = Sandbox(tools=[refund], approve=kind(lambda question: questions.append(question) or True))
    run(sandbox, REFUND, {"amount": 5}).unwrap()
    assert (questions[0].kind, questions[0].args, questions[0].code) == ("step", {"amount": 5}, REFUND)
    assert (questions[1:], refunded) == ([Question("tool", "refund", {"amount": 5}, None)], [5])


def test_arguments_can_be_changed(kind, run, refund, refunded):
    sandbox = Sandbox(tools=[refund], approve=kind(lambda question: {"amount": question.args["amount"] - 1}))
    run(sandbox, REFUND, {"amount": 5}).unwrap()
    assert refunded == [3]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda: False, "said no"),
        (lambda: "not today", "not today"),
        (lambda: None, "none came"),
        (lambda: 1, "the approval failed"),
        (lambda: 1 / 0, "the approval failed"),
    ],
)
def test_anything_else_denies(kind, refund, refunded, answer, reason):
    sandbox = Sandbox(tools=[refund], approve=kind(lambda question: question.kind == "step" or answer()))
    with pytest.raises(stepbox.DeniedError, match=reason):
        sandbox.run(REFUND, {"amount": 5}).unwrap()
    assert refunded == []


def test_silence_denies():
    async def never(question):
        await asyncio.Event().wait()

    assert isinstance(Sandbox(approve=never, approval_timeout=0.05).run("1").error, stepbox.DeniedError)


def test_a_prepared_step_is_asked_about_too():
    assert isinstance(Sandbox(approve=lambda question: False).prepare("1").run().error, stepbox.DeniedError)


def test_events_come_in_order_before_the_run_returns(kind, run):
    events = []
    record = run(Sandbox(on_event=kind(events.append)), "for n in range(200): print(n)")
    assert {event["event"] for event in events} == {"log"}
    assert "".join(event["text"] for event in events) == record.logs == "".join(f"{n}\n" for n in range(200))


def test_events_come_during_the_run_on_the_callers_thread(run):
    threads, heard = set(), threading.Event()

    def hear(event):
        threads.add(threading.current_thread())
        heard.set()

    def has_heard():
        return heard.is_set()

    run(Sandbox(tools=[has_heard], on_event=hear), "print('a')\nwhile not await tools.has_heard(): pass").unwrap()
    assert threads == {threading.current_thread()}


def test_a_failing_listener_is_logged_and_the_run_goes_on(kind, run, caplog):
    assert run(Sandbox(on_event=kind(lambda event: 1 / 0)), "print('a')\n42").unwrap() == 42
    assert "ZeroDivisionError" in caplog.text
