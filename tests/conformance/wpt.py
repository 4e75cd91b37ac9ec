"""Runs the `.any.js` files of the Web Platform Tests, each in a `stepbox run` of its own."""

import re
from collections import Counter
from pathlib import Path

import runner

SUITES = ("url", "encoding", "streams", "compression")
MOUNT = "/wpt"
LIMITS = ("--timeout", "15m", "--memory", "1GiB", "--max-result", "64MiB")
META_SCRIPT = re.compile(r"^// *META: *script=(\S+)", re.MULTILINE)
STRICT = re.compile(r"""^["']use strict["']""", re.MULTILINE)
# WPT's server answers these paths with other files.
ALIASES = {"/resources/WebIDLParser.js": "/resources/webidl2/lib/webidl2.js"}


def source_of(checkout: Path, test: Path) -> str:
    """The `META` scripts and the test as one script, since `const` declarations would not outlive an `eval`."""
    source = test.read_text()
    names = [ALIASES.get(name, name) for name in META_SCRIPT.findall(source)]
    scripts = [checkout / name[1:] if name.startswith("/") else test.parent / name for name in names]
    # A directive counts only at the start of a script or function.
    body = f"(function () {{\n{source}\n}}).call(globalThis);" if STRICT.search(source) else source
    return "".join(f";{script.read_text()}\n" for script in scripts) + f";{body}"


def run_file(stepbox: Path, checkout: Path, name: str) -> tuple[int, list[str]]:
    """How many tests passed, and why each of the others failed. A step that fails counts as one test."""
    arguments: dict[str, object] = {"root": MOUNT, "path": name, "source": source_of(checkout, checkout / name)}
    mount = f"{checkout.absolute()}:{MOUNT}"
    record = runner.run(stepbox, runner.STEPS / "wpt.js", arguments, "--mount", mount, *LIMITS)
    if error := record["error"]:
        return 0, [f"the whole file: {runner.describe(error)}"]
    return record["result"]["passed"], record["result"]["failures"]


def main() -> None:
    flags = runner.parser(__doc__, "a checkout of web-platform-tests")
    flags.add_argument("--suites", nargs="+", default=SUITES, metavar="FOLDER", help="the folders to run")
    flags.add_argument("--only", default="", metavar="REGEX", help="run only the paths that match")
    options = flags.parse_args()

    files: Counter[str] = Counter()
    passed: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for suite in options.suites:
        names = (path.relative_to(options.folder).as_posix() for path in (options.folder / suite).rglob("*.any.js"))
        for name in sorted(name for name in names if re.search(options.only, name)):
            count, failures = run_file(options.stepbox, options.folder, name)
            files[suite] += 1
            passed[suite] += count
            failed[suite] += len(failures)
            for failure in failures:
                print(f"FAILED {name}: {' '.join(failure.split())}", flush=True)

    print()
    for suite, count in files.items():
        print(f"{suite:20} {count:4} files {passed[suite]:6} passed {failed[suite]:6} failed")
    runner.conclude(passed.total(), failed.total(), 0, options.floor)


if __name__ == "__main__":
    main()
