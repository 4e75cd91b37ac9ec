"""A target, run once for each row of a file."""

import asyncio
import csv
import json
import signal
from collections import Counter

import pytest
from conftest import PATIENCE, wait_until

from stepbox import BadArgsError, DeniedError, Sandbox

DOUBLE = "def main(n: int): return 2 * n"
LOOK_UP = "async def main(n: int): return await tools.look_up(n=n)"
READ = "import * as wmill from 'windmill-client'; export const main = (n) => wmill.getVariable('f/a/region')"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.fixture
def write_rows(tmp_path):
    def write(rows):
        path = tmp_path / "in.jsonl"
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return path

    return write


@pytest.fixture
def numbers(write_rows):
    return lambda count: write_rows({"n": n} for n in range(count))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def results(path):
    return [line["result"] for line in lines(path)]


def test_a_csv_file_gives_a_csv_file(sandbox, tmp_path):
    orders, totals = tmp_path / "orders.csv", tmp_path / "totals.csv"
    orders.write_text("Order,Qty,Price\n007,3,20\n008,many,5\n")
    price = sandbox.prepare("def main(units: int, price: int, off: int): return {'total': units * price - off}")

    summary = price.batch(orders, totals, map={"Qty": "units"}, args={"off": 10})

    assert (summary.rows, summary.ok, summary.failed, summary.errors) == (2, 1, 1, {"bad_args": 1})
    assert summary.stopped is None and summary.fuel > 0
    assert totals.read_bytes().startswith(b"\xef\xbb\xbfOrder,Qty,Price,total,status,error\n007,3,20,50,ok,\n")
    failed = list(csv.DictReader(totals.read_text(encoding="utf-8-sig").splitlines()))[1]
    assert (failed["Order"], failed["status"]) == ("008", "failed") and "many" in failed["error"]


def test_the_keywords_for_reading_and_writing_apply(sandbox, tmp_path, output):
    prices = tmp_path / "prices.csv"
    prices.write_text("city;price\nKöln;2,5\nBonn;4\n", encoding="cp1252")
    double = sandbox.prepare("def main(price: float):\n    print('hello')\n    return 2 * price")
    double.batch(prices, output, encoding="windows-1252", decimal_comma=True, keep=["city"], logs=True, limit=1)
    assert [(line["city"], line["result"], line["logs"]) for line in lines(output)] == [("Köln", 5, "hello\n")]


def test_a_dash_is_an_ordinary_name(sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-").write_text('{"n": 21}\n')
    sandbox.prepare(DOUBLE).batch("-", "out.jsonl")
    assert results(tmp_path / "out.jsonl") == [42]


def test_only_trusted_shared_arguments_resolve_references(write_rows, output):
    reference = "$var:f/a/region"
    sandbox = Sandbox(variables={"f/a/region": "north"}, allow_var=["f/a/*"])
    echo, rows = sandbox.prepare("def main(own, shared): return [own, shared]"), write_rows([{"own": reference}])
    echo.batch(rows, output, args={"shared": reference})
    assert results(output) == [[reference, reference]]
    echo.batch(rows, output, args={"shared": reference}, trusted_args=True, force=True)
    assert results(output) == [[reference, "north"]]


def test_a_seed_repeats_the_randomness_of_each_row(sandbox, numbers, output):
    draw, rows = sandbox.prepare("import random\ndef main(n): return random.random()"), numbers(2)
    draw.batch(rows, output, seed=7)
    first = results(output)
    draw.batch(rows, output, seed=7, force=True)
    assert results(output) == first and first[0] != first[1]


def test_one_step_of_a_flow_runs_on_the_given_state(tmp_path, numbers, output):
    transforms = {
        name: {"type": "javascript", "expr": expression}
        for name, expression in {"n": "flow_input.n", "factor": "flow_input.factor", "base": "results.a"}.items()
    }
    code = "def main(n, factor, base): return n * factor + base"
    script = {"type": "rawscript", "language": "python3", "content": code, "input_transforms": transforms}
    modules = [{"id": "a", "value": {"type": "identity"}}, {"id": "b", "value": script}]
    (tmp_path / "f/a").mkdir(parents=True)
    (tmp_path / "f/a/x.flow.json").write_text(json.dumps({"modules": modules}))
    flow = Sandbox(workspace=tmp_path).load("f/a/x")
    flow.batch(numbers(3), output, step="b", flow_input={"factor": 10}, results={"a": 1})
    assert results(output) == [1, 11, 21]


def test_a_row_that_fails_at_first_is_retried(sandbox, numbers, output):
    attempts = Counter()

    def look_up(n: int):
        attempts[n] += 1
        if attempts[n] == 1:
            raise ConnectionError("try again")
        return n

    summary = sandbox.prepare(LOOK_UP).batch(numbers(3), output, tools=[look_up], retries=2, rate=1000)
    assert (summary.ok, summary.retries, results(output)) == (3, 3, [0, 1, 2])
    assert attempts == {0: 2, 1: 2, 2: 2}


def test_a_resume_runs_failed_rows_again_only_if_asked(numbers, output):
    missing, asked = {1}, []

    def look_up(n: int):
        asked.append(n)
        if n in missing:
            raise KeyError(n)
        return n

    target, rows = Sandbox(tools=[look_up]).prepare(LOOK_UP), numbers(4)
    assert target.batch(rows, output, limit=3).failed == 1
    missing.clear()
    asked.clear()

    summary = target.batch(rows, output, resume=True)
    assert (summary.rows, summary.resumed, summary.failed, asked) == (4, 3, 1, [3])
    summary = target.batch(rows, output, resume=True, retry_failed=True)
    assert (summary.ok, summary.failed, asked, results(output)) == (4, 0, [3, 1], [0, 1, 2, 3])


def test_an_existing_output_is_refused_with_the_names_of_keywords(sandbox, numbers, output):
    double, rows = sandbox.prepare(DOUBLE), numbers(2)
    output.write_text("precious")
    with pytest.raises(BadArgsError, match=r"`resume`.*`force`") as refusal:
        double.batch(rows, output)
    assert (refusal.value.name, output.read_text()) == ("BatchError", "precious")
    assert "--" not in refusal.value.message
    double.batch(rows, output, force=True)
    assert results(output) == [0, 2]


def test_a_missing_grant_stops_the_batch_early(numbers, output):
    read, rows = Sandbox(variables={"f/a/region": "north"}).prepare(READ, language="javascript"), numbers(200)
    summary = read.batch(rows, output)
    assert isinstance(summary.stopped, DeniedError) and summary.ok == 0 and summary.rows < 200
    assert 'allow_var=["f/a/region"]' in summary.stopped.message

    summary = read.batch(rows, output, force=True, keep_going=True)
    assert (summary.stopped, summary.errors) == (None, {"denied": 200})


def test_a_cancelled_batch_can_be_resumed_at_once(numbers, output):
    async def scenario():
        begun, cancelled = asyncio.Event(), asyncio.Event()

        async def look_up(n: int):
            if n == 2 and not begun.is_set():
                begun.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    cancelled.set()
            return n

        target, rows = Sandbox(tools=[look_up]).prepare(LOOK_UP), numbers(5)
        task = asyncio.create_task(target.batch_async(rows, output, jobs=1))
        await begun.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await cancelled.wait()
        assert len(lines(output)) <= 2
        return await target.batch_async(rows, output, resume=True)

    assert asyncio.run(asyncio.wait_for(scenario(), PATIENCE)).ok == 5
    assert results(output) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("on_event", ["None", "lambda event: None"])
def test_ctrl_c_stops_a_batch(spawn, tmp_path, numbers, output, on_event):
    code = "import os\ndef main(n):\n    open('/s/begun', 'w').close()\n    while os.path.exists('/s/go'): pass\n"
    program = f"""
        import os, signal, stepbox
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir({str(tmp_path)!r})
        sandbox = stepbox.Sandbox(mounts=[".:/s:rw"], timeout="1h", fuel=10**18, on_event={on_event})
        spin, files = sandbox.prepare({code!r}), {(numbers(3).name, output.name)!r}
        try:
            spin.batch(*files)
        except KeyboardInterrupt:
            os.remove("go")
            print(spin.batch(*files, resume=True).ok)
    """
    (tmp_path / "go").touch()
    child = spawn(program=program)
    wait_until((tmp_path / "begun").exists)
    child.send_signal(signal.SIGINT)
    assert (child.communicate(timeout=PATIENCE)[0], child.returncode) == ("3\n", 0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"retrys": 1}, TypeError, "no option `retrys`.*retries"),
        ({"jobs": "4"}, TypeError, "`jobs` takes an int, not str"),
        ({"resume": "yes"}, TypeError, "`resume` takes a bool"),
        ({"keep": "order"}, TypeError, "`keep` takes a list"),
        ({"map": {"Qty": 1}}, TypeError, "`map` holds text"),
        ({"args": [1]}, TypeError, "`args` takes a dict"),
        ({"rate": float("inf")}, BadArgsError, "`rate` cannot be inf"),
        ({"rate": 0}, BadArgsError, "`rate` is a number .* above 0"),
        ({"jobs": 0}, BadArgsError, "`jobs` is a whole number from 1 to 10000, not 0"),
        ({"retries": 101}, BadArgsError, "`retries` is a whole number from 0 to 100"),
        ({"limit": -1}, BadArgsError, "`limit` is a whole number"),
        ({"resume": True, "force": True}, BadArgsError, "`resume` or `force`, not both"),
        ({"retry_failed": True}, BadArgsError, "`retry_failed` needs `resume`"),
        ({"flow_input": {}}, BadArgsError, "`flow_input` needs `step`"),
        ({"step": "a"}, BadArgsError, "only a flow has steps"),
        ({"triggered": True}, BadArgsError, "`triggered` must be off"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(sandbox, numbers, output, options, error, message):
    with pytest.raises(error, match=message):
        sandbox.prepare(DOUBLE).batch(numbers(1), output, **options)
    assert not output.exists()


def test_a_missing_input_is_named(sandbox, tmp_path, output):
    with pytest.raises(BadArgsError, match=r"missing\.csv"):
        sandbox.prepare(DOUBLE).batch(tmp_path / "missing.csv", output)
