"""The outcomes that a step logs for its tests, gathered over as many runs as it takes."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import runner

MARK = "@outcome "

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


def gather(name: str, run_all_but: Callable[[list[str]], dict[str, Any]]) -> Outcomes:
    """A test that ends the step has failed, and a new run takes the rest."""
    outcomes: Outcomes = {}
    while True:
        done = [test for test, (outcome, _) in outcomes.items() if outcome != "found"]
        record = run_all_but(done)
        running = read_log(record["logs"], outcomes)
        # Earlier tests may have used the fuel, so a test gets a run's whole share before it is blamed.
        has_advanced = sum(outcome != "found" for outcome, _ in outcomes.values()) > len(done)
        if record["error"] and record["error"]["kind"] == "fuel" and has_advanced:
            continue
        if not record["error"] and has_advanced and any(outcome == "found" for outcome, _ in outcomes.values()):
            continue
        if record["error"]:
            outcomes[running or name] = ("failed", f"ended the step: {runner.describe(record['error'])}")
        if not record["error"] or running is None:
            return {test: ("failed", "never ran") if was[0] == "found" else was for test, was in outcomes.items()}


def report(name: str, outcomes: Outcomes, failing_natively: set[str]) -> Counter[str]:
    for test, (outcome, detail) in outcomes.items():
        if outcome != "passed":
            print(f"{outcome.upper()}{' NATIVELY TOO' if test in failing_natively else ''} {test}: {detail}")
    counts = Counter(outcome for outcome, _ in outcomes.values())
    print(f"{name:36}", *(f"{counts[each]:5} {each}" for each in ("passed", "failed", "skipped")), flush=True)
    return counts
