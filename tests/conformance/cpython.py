"""Runs modules of CPython's regression tests, each in a `stepbox run` of its own."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import runner

MODULES = Path(__file__).with_name("cpython-modules.txt")
MARK = "@outcome "
# Tests for regular expressions that backtrack take hours on an interpreter older than the fix.
LIMITS = ("--fuel", "1e10", "--timeout", "2m", "--memory", "1GiB", "--max-logs", "64MiB")
OUT_OF_FUEL = "ended the step: (fuel)"
NATIVE_DRIVER = "import json, sys, unittests; unittests.main(**json.load(sys.stdin))"

# The outcome and its detail, by test.
Outcomes = dict[str, tuple[str, str]]


def read_log(logs: str, outcomes: Outcomes) -> str | None:
    """Adds to `outcomes`, and gives the test that was running when the log ended."""
    running = None
    for line in logs.split("\n"):
        if line.startswith(MARK):
            test, outcome, detail = json.loads(line.removeprefix(MARK))
            if outcome in ("started", "stopped"):
                running = test if outcome == "started" else None
            elif outcomes.get(test, ("", ""))[0] != "failed":
                outcomes[test] = (outcome, detail)
    return running


def run_module(stepbox: Path, folder: Path, module: str) -> Outcomes:
    """A test that ends the step has failed, and a new run takes the rest."""
    outcomes: Outcomes = {}
    while True:
        done = [test for test, (outcome, _) in outcomes.items() if outcome != "found"]
        arguments: dict[str, object] = {"folder": "/suite", "module": module, "done": done, "mark": MARK}
        mount = f"{folder.resolve()}:/suite/test"
        record = runner.run(stepbox, runner.STEPS / "unittests.py", arguments, "--mount", mount, *LIMITS)
        running = read_log(record["logs"], outcomes)
        # Earlier tests may have used the fuel, so a test gets a run's whole share before it is blamed.
        shared_fuel = record["logs"].count('"started"') > (1 if running else 0)
        if record["error"] and record["error"]["kind"] == "fuel" and shared_fuel:
            continue
        if record["error"]:
            outcomes[running or module] = ("failed", f"ended the step: {runner.describe(record['error'])}")
        if not record["error"] or running is None:
            return {test: ("failed", "never ran") if was[0] == "found" else was for test, was in outcomes.items()}


def run_natively(python: Path, folder: Path, module: str, done: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "test").symlink_to(folder.resolve())
        return subprocess.run(
            [python.absolute(), "-B", "-c", NATIVE_DRIVER],
            input=json.dumps({"folder": scratch, "module": module, "done": done, "mark": MARK}).encode(),
            cwd=scratch,
            env={**os.environ, "PYTHONPATH": str(runner.STEPS)},
            capture_output=True,
            check=False,
        ).stdout.decode(errors="replace")


def fail_natively(python: Path, folder: Path, module: str, outcomes: Outcomes) -> set[str]:
    """The failed tests that fail in `python` too, as those for fixes newer than the interpreter do."""
    # One that ran out of fuel might never end there.
    failed = {test for test, (was, why) in outcomes.items() if was == "failed" and not why.startswith(OUT_OF_FUEL)}
    native: Outcomes = {}
    left = failed
    while left:
        crashed = read_log(run_natively(python, folder, module, list(outcomes.keys() - left)), native)
        if crashed is None or crashed not in left:
            break
        native[crashed] = ("failed", "crashed")
        left = {test for test in left if native.get(test, ("found", ""))[0] == "found"}
    return {test for test in failed if native.get(test, ("", ""))[0] == "failed"}


def main() -> None:
    flags = runner.parser(__doc__, "CPython's Lib/test")
    flags.add_argument("modules", nargs="*", help=f"such as test_json [default: those in {MODULES.name}]")
    flags.add_argument("--native", type=Path, metavar="PYTHON", help="mark the failures that this Python shares")
    options = flags.parse_args()

    total: Counter[str] = Counter()
    for module in options.modules or MODULES.read_text().split():
        outcomes = run_module(options.stepbox, options.folder, module)
        shared = fail_natively(options.native, options.folder, module, outcomes) if options.native else set()
        for test, (outcome, detail) in outcomes.items():
            if outcome != "passed":
                print(f"{outcome.upper()}{' NATIVELY TOO' if test in shared else ''} {test}: {detail}")
        counts = Counter(outcome for outcome, _ in outcomes.values())
        print(f"{module:36}", *(f"{counts[each]:5} {each}" for each in ("passed", "failed", "skipped")), flush=True)
        total += counts
    runner.conclude(total["passed"], total["failed"], total["skipped"], options.floor)


if __name__ == "__main__":
    main()
