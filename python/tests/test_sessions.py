import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE

import stepbox
from stepbox import Sandbox

SECRET = "made-up-4711-token"


def test_state_lasts_from_turn_to_turn(sandbox):
    with sandbox.session() as session:
        session.run("import itertools\nclass Box: size = 2\nnumbers = (n * n for n in itertools.count(1))").unwrap()
        session.run("def draw(): return next(numbers) * Box.size").unwrap()
        assert [session.run("draw()").unwrap() for _ in range(3)] == [2, 8, 18]


@pytest.mark.parametrize("language", ["javascript", "typescript"])
def test_a_name_can_be_declared_again(sandbox, language):
    session = sandbox.session(language)
    session.run("const n = 1").unwrap()
    session.run("const n = await Promise.resolve(41)").unwrap()
    assert (session.language, session.run("n + 1").unwrap()) == (language, 42)


def test_arguments_become_variables_and_each_turn_has_its_own_record(sandbox):
    session = sandbox.session()
    first = session.run("print('first')", {"größe": 21})
    second = session.run("print('second')\ngröße * 2")
    assert (first.logs, second.logs, second.result) == ("first\n", "second\n", 42)


def test_sessions_and_fresh_runs_share_nothing(sandbox):
    session = sandbox.session()
    session.run("n = 1").unwrap()
    assert sandbox.session().run("n").error.name == sandbox.run("n").error.name == "NameError"


def test_a_turn_that_throws_keeps_its_changes(sandbox):
    session = sandbox.session()
    record = session.run("n = 1\n1 / 0")
    assert (record.error.name, record.undone, session.run("n").result) == ("ZeroDivisionError", False, 1)


@pytest.mark.parametrize(
    ("error", "code", "options"),
    [
        (stepbox.FuelError, "while True: pass", {"fuel": 1e8}),
        (stepbox.StepTimeoutError, "while True: pass", {"timeout": 2, "fuel": 10**18}),
        (stepbox.StepMemoryError, "bytearray(200 << 20)", {"memory": "64MiB"}),
    ],
)
def test_a_turn_that_meets_a_limit_is_undone_and_lists_its_calls(error, code, options):
    session = Sandbox(tools=[stepbox.Tool(lambda: None, name="notify")]).session()
    session.run("n = 1").unwrap()
    record = session.run(f"n = 2\nopen('half.txt', 'w').close()\nawait tools.notify()\n{code}", **options)
    assert (type(record.error), record.undone) == (error, True)
    assert [call["name"] for call in record.calls] == ["notify"]
    assert session.run("import os\n[n, os.path.exists('half.txt')]").unwrap() == [1, False]


def test_a_cancelled_turn_is_undone_and_lists_its_calls():
    async def scenario():
        begun = asyncio.Event()

        def pay():
            return "paid"

        async def hang():
            begun.set()
            await asyncio.Event().wait()

        async with Sandbox(tools=[pay, hang]).session() as session:
            (await session.run_async("n = 1")).unwrap()
            assert session.cancelled_turn is None
            task = asyncio.create_task(session.run_async("n = 2\nawait tools.pay()\nawait tools.hang()"))
            await begun.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            record = session.cancelled_turn
            assert (type(record.error), record.undone) == (stepbox.RunCancelledError, True)
            assert [(call["name"], call["status"]) for call in record.calls] == [("pay", "ok"), ("hang", "failed")]
            assert (await session.run_async("n")).unwrap() == 1
            assert session.cancelled_turn is None

    asyncio.run(asyncio.wait_for(scenario(), PATIENCE))


def test_a_fork_is_independent(sandbox):
    session = sandbox.session()
    session.run("items = [1]").unwrap()
    fork = session.fork()
    fork.run("items.append(2)").unwrap()
    assert session.run("items").result == [1]
    session.close()
    assert fork.run("items").result == [1, 2]


@pytest.mark.parametrize(
    ("language", "setup", "draw"),
    [("python", "import random\nrandom.random()", "random.random()"), ("javascript", "Math.random()", "Math.random()")],
)
def test_each_fork_has_its_own_randomness(sandbox, language, setup, draw):
    session = sandbox.session(language)
    session.run(setup).unwrap()
    assert len({each.run(draw).unwrap() for each in (session, session.fork(), session.fork())}) == 3


def test_another_process_restores_a_saved_session(sandbox, spawn, tmp_path):
    session = sandbox.session()
    session.run("numbers = iter(range(10))\nnext(numbers)", files={"note.txt": "kept"}).unwrap()
    (tmp_path / "saved").write_bytes(session.save())
    program = """
        import pathlib, stepbox, sys
        session = stepbox.Sandbox().restore(pathlib.Path(sys.argv[1]).read_bytes())
        print(session.language, session.run("[next(numbers), open('note.txt').read()]").unwrap())
    """
    assert spawn(tmp_path / "saved", program=program).communicate(timeout=PATIENCE)[0] == "python [1, 'kept']\n"
    assert session.run("next(numbers)").result == 1


def test_restoring_repeats_no_call_and_brings_no_tool(sandbox):
    payments = []
    session = sandbox.session(tools=[stepbox.Tool(lambda: payments.append(1) or "paid", name="pay")])
    session.run("receipt = await tools.pay()").unwrap()
    restored = sandbox.restore(session.save())
    assert (restored.run("receipt").result, payments) == ("paid", [1])
    assert "no tool `pay`" in restored.run("await tools.pay()").error.message


def test_bytes_that_are_no_session_are_refused(sandbox):
    session = sandbox.session()
    session.run("n = 1").unwrap()
    saved = session.save()
    for data in b"", b"no session", saved[: len(saved) // 2]:
        with pytest.raises(stepbox.BadArgsError):
            sandbox.restore(data)
    with pytest.raises(TypeError, match="takes the bytes"):
        sandbox.restore("text")


def test_the_slow_operations_have_async_forms(sandbox):
    async def scenario():
        session = sandbox.session("javascript")
        (await session.run_async("let n = 42")).unwrap()
        restored = await sandbox.restore_async(await (await session.fork_async()).save_async())
        return restored.language, (await restored.run_async("n")).unwrap()

    assert asyncio.run(scenario()) == ("javascript", 42)


def test_a_secret_stays_masked_in_later_turns_and_in_forks():
    session = Sandbox(secrets={"f/a/token": SECRET}).session()
    session.run("import wmill\ntoken = wmill.get_variable('f/a/token')", allow_var=["f/a/token"]).unwrap()
    for each in session, session.fork():
        record = each.run("print(token)\n[token, len(token)]")
        assert (record.result, record.logs) == (["***", len(SECRET)], "***\n")
        assert SECRET.encode() not in pickle.dumps(record)


def test_options_of_a_turn_last_for_that_turn():
    session = Sandbox(max_result=100).session(max_result=1000)
    assert isinstance(session.run("'x' * 500", max_result=200).error, stepbox.ResultSizeError)
    assert session.run("'x' * 500").unwrap() == "x" * 500


def test_the_turns_of_threads_queue(sandbox):
    session = sandbox.session()
    session.run("n = 0").unwrap()
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: session.run("n += 1\nn").unwrap(), range(40))) == list(range(1, 41))


def test_a_closed_session_says_so(sandbox):
    with sandbox.session() as session:
        session.run("1").unwrap()
    session.close()
    assert session.run("1").error.name == "SessionEnded"
    for operation in session.fork, session.save:
        with pytest.raises(stepbox.BadArgsError) as raised:
            operation()
        assert raised.value.name == "SessionEnded"


def test_bad_input_is_named(sandbox):
    with pytest.raises(stepbox.UnsupportedError, match="cobol"):
        sandbox.session("cobol")
    session = sandbox.session()
    with pytest.raises(TypeError, match="`code` is text"):
        session.run(b"1")
    assert isinstance(session.run("'\ud800'").error, stepbox.StepSyntaxError)
    assert isinstance(session.run("def (").error, stepbox.StepSyntaxError)
    assert session.run("1").unwrap() == 1


def test_turns_that_are_started_together_keep_their_order(sandbox):
    session, tool = sandbox.session(), sandbox.as_tool()
    turns = ["seen = []", *(f"seen.append({number})" for number in range(100)), "seen"]

    async def last_result(run):
        return (await asyncio.gather(*map(run, turns)))[-1].unwrap()

    for run in session.run_async, lambda code: tool.run_async({"code": code, "session": "s"}):
        assert asyncio.run(last_result(run)) == list(range(100))
