"""Runs a seeded sample of test262, each file and mode in a `stepbox run` of its own."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import runner

AREAS = ("language", "built-ins")
FUEL = ("--fuel", "2e10")
ASYNC_PASSED = "Test262:AsyncTestComplete"
# A step has one realm and one thread, and cannot ask for a collection.
NEEDS_HOST = re.compile(r"\$262\.(createRealm|agent|IsHTMLDDA|gc|AbstractModuleSource)")
# So that the record names the harness's own errors.
NAME_ERRORS = 'Object.defineProperty(Test262Error.prototype, "name", { value: "Test262Error", writable: true });'
NEIGHBOUR = re.compile(r"""["']\./([\w.-]+)["']""")

MODULE_HARNESS = """import {{ installHost }} from "./script.js";
export const printed = installHost();
(0, eval)({harness});
"""
MODULE_ENTRY = """import {{ printed }} from "./harness.js";
import "./{name}";
export const main = (isAsync) => (isAsync ? printed : null);
"""


@dataclass
class Test:
    path: Path
    source: str
    includes: list[str]
    flags: list[str]
    features: list[str]
    expected_error: str | None
    fails_early: bool

    @classmethod
    def read(cls, path: Path) -> Test:
        source = path.read_bytes().decode()
        front = source.partition("/*---")[2].partition("---*/")[0].replace("\r", "\n")

        def names(key: str) -> list[str]:
            found = re.search(rf"^{key}:\s*(\[.*?\]|(?:\s*- [^\n]*)+)", front, re.MULTILINE | re.DOTALL)
            return re.findall(r"\w[\w./-]*", found[1]) if found else []

        negative = front.partition("\nnegative:")[2]
        error = re.search(r"type: *(\w+)", negative)
        early = re.search(r"phase: *(parse|resolution)", negative) is not None
        return cls(path, source, names("includes"), names("flags"), names("features"), error and error[1], early)

    def harness(self, folder: Path) -> tuple[str, str]:
        """What must be global, and the includes, whose `const` declarations would not outlive an `eval`."""
        if "raw" in self.flags:
            return "", ""

        def text(files: list[str]) -> str:
            return "".join((folder / "harness" / file).read_text() + "\n" for file in files)

        base = ["assert.js", "sta.js", *(["doneprintHandle.js"] if "async" in self.flags else [])]
        return text(base) + NAME_ERRORS, text(self.includes)

    def is_module(self) -> bool:
        """A script that imports files is run as a module too, because only a module's imports are bundled."""
        imports_files = "dynamic-import" in self.features and NEIGHBOUR.search(self.source) is not None
        return "module" in self.flags or (imports_files and not self.fails_early and "noStrict" not in self.flags)

    def can_be_strict(self) -> bool:
        return "module" in self.flags or not {"raw", "noStrict"} & {*self.flags}

    def prologues(self) -> list[str]:
        if "raw" in self.flags or "noStrict" in self.flags:
            return [""]
        return ['"use strict";\n'] if "onlyStrict" in self.flags else ["", '"use strict";\n']

    def fault(self, record: dict[str, Any]) -> str | None:
        if error := record["error"]:
            name = "SyntaxError" if error["kind"] == "syntax" else error["name"]
            return None if name == self.expected_error else runner.describe(error)
        if self.expected_error:
            return f"expected a {self.expected_error}"
        return str(record["result"]) if "async" in self.flags and record["result"] != ASYNC_PASSED else None


def copy_with_neighbours(path: Path, folder: Path) -> None:
    if path.is_file() and not (folder / path.name).exists():
        shutil.copy(path, folder)
        for name in NEIGHBOUR.findall(path.read_text(errors="replace")):
            copy_with_neighbours(path.with_name(name), folder)


def run_module(stepbox: Path, test: Test, harness: str, includes: str, ending: str = ".js") -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy_with_neighbours(test.path, folder)
        # An import of `x.js` finds `x.ts` too.
        (folder / test.path.name).rename((folder / test.path.name).with_suffix(ending))
        shutil.copy(runner.STEPS / "script.js", folder)
        (folder / "harness.js").write_text(MODULE_HARNESS.format(harness=json.dumps(harness + includes)))
        (folder / "entry.js").write_text(MODULE_ENTRY.format(name=test.path.name))
        return test.fault(runner.run(stepbox, folder / "entry.js", {"isAsync": "async" in test.flags}, *FUEL))


def run_script(stepbox: Path, test: Test, harness: str, includes: str) -> str | None:
    for prologue in test.prologues():
        arguments = {"harness": harness, "source": prologue + includes + test.source, "isAsync": "async" in test.flags}
        if fault := test.fault(runner.run(stepbox, runner.STEPS / "script.js", arguments, *FUEL)):
            return f"in strict mode: {fault}" if prologue else fault
    return None


def sample(tests: Path, areas: list[str], pattern: str, size: int, seed: int) -> list[str]:
    """Ranks files by a hash of their names, so that a newer test262 gives nearly the same sample."""
    names = (path.relative_to(tests).as_posix() for area in areas for path in (tests / area).rglob("*.js"))
    chosen = [name for name in names if "_FIXTURE" not in name and re.search(pattern, name)]
    return sorted(sorted(chosen, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())[:size])


def main() -> None:
    flags = runner.parser(__doc__, "a checkout of test262")
    flags.add_argument("--sample", type=int, default=3000, help="how many files to run")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--areas", nargs="+", default=AREAS, help="the folders of `test` to sample")
    flags.add_argument("--only", default="", metavar="REGEX", help="sample only the paths that match")
    flags.add_argument("--modules", choices=(".js", ".ts"), help="run every file as a module with this ending")
    options = flags.parse_args()

    ran: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    skipped = 0
    for name in sample(options.folder / "test", options.areas, options.only, options.sample, options.seed):
        test = Test.read(options.folder / "test" / name)
        harness, includes = test.harness(options.folder)
        needs_host = NEEDS_HOST.search(includes + test.source) or "CanBlockIsTrue" in test.flags
        if needs_host or (options.modules and not test.can_be_strict()):
            skipped += 1
            continue
        groups = ["all", "folder " + "/".join(name.split("/")[:2]), *(f"feature {each}" for each in test.features)]
        ran.update(groups)
        if options.modules or test.is_module():
            fault = run_module(options.stepbox, test, harness, includes, options.modules or ".js")
        else:
            fault = run_script(options.stepbox, test, harness, includes)
        if fault:
            failed.update(groups)
            print(f"FAILED {name} {test.features}: {fault}", flush=True)

    print()
    for group in sorted(failed.keys() - {"all"}):
        print(f"{group:60} {failed[group]:4} of {ran[group]:4} failed")
    runner.conclude(ran["all"] - failed["all"], failed["all"], skipped, options.floor)


if __name__ == "__main__":
    main()
