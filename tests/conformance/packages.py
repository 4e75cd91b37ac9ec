"""Runs a package's own tests with pytest inside stepbox."""

import hashlib
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import runner
from outcomes import MARK, Outcomes, gather, report

LIMITS = ("--fuel", "2e11", "--timeout", "10m", "--memory", "2GiB", "--max-logs", "64MiB")
# Starting pytest takes seconds, and so does collecting again after a test has ended the step.
FILES_PER_RUN = 5


def sample(folder: Path, size: int | None) -> list[str]:
    files = [str(file.relative_to(folder)) for file in folder.rglob("test_*.py")]
    return sorted(sorted(files, key=lambda file: hashlib.sha256(file.encode()).digest())[:size])


def main(*grants: str) -> None:
    flags = runner.parser(__doc__, "the folder with the tests and their conftest.py")
    flags.add_argument("files", nargs="*", help="within the folder [default: all]")
    flags.add_argument("--module", required=True, help="the package under test")
    flags.add_argument("--packages", type=Path, required=True, help="a folder with it, and what its tests import")
    flags.add_argument("--sample", type=int, metavar="N", help="only the N files whose paths hash lowest")
    flags.add_argument("--per-file", type=int, metavar="N", help="only the N tests of each whose names hash lowest")
    options = flags.parse_args()

    # Tests that are a part of the package must be imported as such.
    is_inside = options.folder.resolve() == (options.packages / options.module).resolve()
    run_flags = ["--packages", str(options.packages.resolve()), *LIMITS, *grants]
    run_flags += [] if is_inside else ["--mount", f"{options.folder.resolve()}:/suite/tests"]

    def run_files(step: Path, files: list[str]) -> Outcomes:
        def run_all_but(done: list[str]) -> dict[str, Any]:
            arguments: dict[str, object] = {"module": options.module, "files": files, "done": done, "mark": MARK}
            arguments |= {"folder": None if is_inside else "/suite/tests", "per_file": options.per_file}
            return runner.run(options.stepbox, step, arguments, *run_flags)

        outcomes = gather(files[0], run_all_but)
        if len(files) > 1 and list(outcomes) == files[:1]:
            return {test: outcome for file in files for test, outcome in run_files(step, [file]).items()}
        return outcomes

    files = options.files or sample(options.folder, options.sample)
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        # With the import written out, the package is in the step's image, as it is for its users.
        step = Path(scratch, "pytests.py")
        step.write_text(f"{(runner.STEPS / step.name).read_text()}\nimport {options.module}\n")
        for start in range(0, len(files), FILES_PER_RUN):
            group = files[start : start + FILES_PER_RUN]
            total += report(f"from {group[0]}", run_files(step, group), set())
    runner.conclude(total["passed"], total["failed"], total["skipped"], options.floor)


if __name__ == "__main__":
    main()
