"""Runs modules of CPython's regression tests, each in a `stepbox run` of its own."""

import json
from collections import Counter
from pathlib import Path

import runner

MODULES = Path(__file__).with_name("cpython-modules.txt")
MARK = "@outcome "
LIMITS = ("--fuel", "1e11", "--timeout", "10m", "--memory", "1GiB", "--max-logs", "64MiB")


def run_module(stepbox: Path, folder: Path, module: str) -> dict[str, tuple[str, str]]:
    """The outcome and its detail, by test. A test that ends the step has failed, and a new run takes the rest."""
    outcomes: dict[str, tuple[str, str]] = {}
    while True:
        arguments: dict[str, object] = {"folder": "/suite", "module": module, "done": list(outcomes), "mark": MARK}
        mount = f"{folder.resolve()}:/suite/test"
        record = runner.run(stepbox, runner.STEPS / "unittests.py", arguments, "--mount", mount, *LIMITS)
        running = None
        for line in record["logs"].split("\n"):
            if line.startswith(MARK):
                test, outcome, detail = json.loads(line.removeprefix(MARK))
                running = test if outcome == "started" else None
                if outcome != "started" and outcomes.get(test, ("", ""))[0] != "failed":
                    outcomes[test] = (outcome, detail)
        if record["error"]:
            outcomes[running or module] = ("failed", f"ended the step: {runner.describe(record['error'])}")
        if not record["error"] or running is None:
            return outcomes


def main() -> None:
    flags = runner.parser(__doc__, "CPython's Lib/test")
    flags.add_argument("modules", nargs="*", help=f"such as test_json [default: those in {MODULES.name}]")
    options = flags.parse_args()

    total: Counter[str] = Counter()
    for module in options.modules or MODULES.read_text().split():
        outcomes = run_module(options.stepbox, options.folder, module)
        for test, (outcome, detail) in outcomes.items():
            if outcome == "failed":
                print(f"FAILED {test}: {detail}")
        counts = Counter(outcome for outcome, _ in outcomes.values())
        print(f"{module:36}", *(f"{counts[each]:5} {each}" for each in ("passed", "failed", "skipped")), flush=True)
        total += counts
    runner.conclude(total["passed"], total["failed"], total["skipped"], options.floor)


if __name__ == "__main__":
    main()
