"""Runs modules of CPython's regression tests, each in a `stepbox run` of its own."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import runner
from outcomes import MARK, Outcomes, gather, read_log, report

MODULES = Path(__file__).with_name("cpython-modules.txt")
LANGUAGE_MODULES = Path(__file__).with_name("cpython-language-modules.txt")
# Tests for regular expressions that backtrack take hours on an interpreter older than the fix.
LIMITS = ("--fuel", "1e10", "--timeout", "10m", "--memory", "1GiB", "--max-logs", "64MiB")
# A run compiles only so many functions, and importing the tests takes nearly half of those.
TESTS_PER_FORCED_RUN = 40
OUT_OF_FUEL = "ended the step: (fuel)"
NATIVE_DRIVER = "import json, sys, unittests; unittests.main(**json.load(sys.stdin))"


def run_module(stepbox: Path, folder: Path, module: str, most: int | None) -> Outcomes:
    def run_all_but(done: list[str]) -> dict[str, Any]:
        arguments: dict[str, object] = {"folder": "/suite", "module": module, "done": done, "mark": MARK, "most": most}
        mount = f"{folder.resolve()}:/suite/test"
        return runner.run(stepbox, runner.STEPS / "unittests.py", arguments, "--mount", mount, *LIMITS)

    return gather(module, run_all_but)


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
    flags.add_argument("--language", action="store_true", help=f"default to those in {LANGUAGE_MODULES.name}")
    flags.add_argument("--native", type=Path, metavar="PYTHON", help="mark the failures that this Python shares")
    options = flags.parse_args()

    most = TESTS_PER_FORCED_RUN if options.compile == "always" else None
    total: Counter[str] = Counter()
    for module in options.modules or (LANGUAGE_MODULES if options.language else MODULES).read_text().split():
        outcomes = run_module(options.stepbox, options.folder, module, most)
        shared = fail_natively(options.native, options.folder, module, outcomes) if options.native else set()
        total += report(module, outcomes, shared)
    runner.conclude(total["passed"], total["failed"], total["skipped"], options.floor)


if __name__ == "__main__":
    main()
