"""Runs files of a package's tests. It logs each outcome at once, because a test can end the step."""

import hashlib
import importlib
import json
import os
import sys
from itertools import groupby
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import pytest

# Capturing output would swallow the outcomes, and the other plugins need what a step lacks.
FLAGS = "--capture=sys -p no:cacheprovider -p no:faulthandler -qq --tb=no --continue-on-collection-errors"


class Reporter:
    def __init__(self, mark: str, done: set[str], per_file: int | None) -> None:
        self.mark = mark
        self.done = done
        self.per_file = per_file

    def log(self, test: str, outcome: str, detail: str = "") -> None:
        os.write(1, f"\n{self.mark}{json.dumps([test, outcome, ascii(detail)[1:-1][:300]])}\n".encode())

    def pytest_collectstart(self, collector: Any) -> None:
        if collector.nodeid.endswith(".py"):
            self.log(collector.nodeid, "started")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_collection_finish(self, session: Any) -> None:
        chosen = []
        for _, items in groupby(session.items, lambda item: item.path):
            tests = list(items)
            hashes = [hashlib.sha256(test.nodeid.encode(errors="replace")).digest() for test in tests]
            highest = sorted(hashes)[: self.per_file][-1]
            chosen += [test for test, digest in zip(tests, hashes, strict=True) if digest <= highest]
        session.items[:] = [test for test in chosen if test.nodeid not in self.done]
        for test in session.items:
            self.log(test.nodeid, "found")
        self.log("", "stopped")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.log(nodeid, "started")

    def pytest_runtest_setup(self, item: Any) -> None:
        # Its failure would leave pytest broken for all later tests.
        if "capfd" in item.fixturenames:
            pytest.fail("the standard streams cannot be redirected")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.log(nodeid, "stopped")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped:
            is_expected = hasattr(report, "wasxfail")
            self.log(report.nodeid, "skipped", "it fails, as its authors expect" if is_expected else report.longrepr[2])
        elif report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.log(report.nodeid, "failed", crash.message if crash else str(report.longrepr)[-300:])
        elif report.when == "call":
            self.log(report.nodeid, "passed")


def mock_missing_modules() -> None:
    """numpy's largest test files import these for a few tests, and could not be collected without them."""
    importlib.import_module("numpy.ctypeslib")
    sys.modules["ctypes"] = MagicMock()
    Path("/tmp/mmap.py").touch()
    sys.path.append("/tmp")


def prepare_psycopg2() -> list[str]:
    """Its tests import ctypes, for a few that call into C. Each file has a `test_suite` that tests nothing."""
    sys.modules["ctypes"] = sys.modules["ctypes.util"] = MagicMock()
    return ["-k", "not test_suite"]


def main(module: str, folder: str | None, files: list[str], done: list[str], mark: str, per_file: int | None) -> None:
    root = folder or importlib.import_module(module).__path__[0]
    paths = [f"{root}/{file}" for file in files if file not in done]
    if module == "numpy":
        mock_missing_modules()
    if folder:
        # Where pytest would be started.
        os.chdir(os.path.dirname(folder))
    if paths:
        flags = [*FLAGS.split(), "-m", "not slow", f"--rootdir={root}", f"--confcutdir={root}", "--basetemp=/tmp/tests"]
        flags += prepare_psycopg2() if module == "psycopg2" else []
        reporter = Reporter(mark, set(done), per_file)
        try:
            status = pytest.main([*flags, *paths], [reporter])
        except pytest.skip.Exception as skip:
            # A conftest.py has skipped its folder. Only a file that runs alone is known to lie in it.
            if len(files) > 1:
                raise
            reporter.log(files[0], "skipped", str(skip))
            return
        if status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
            raise RuntimeError(f"pytest ended with {status!r}")
