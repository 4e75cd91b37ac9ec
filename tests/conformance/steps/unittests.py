"""Runs one module of CPython's tests. It logs each outcome at once, because a test can end the step."""

import importlib
import json
import os
import re
import sys
import sysconfig
import unittest
from typing import Any


def log(mark: str, test: str, outcome: str, detail: str = "") -> None:
    os.write(1, f"\n{mark}{json.dumps([test, outcome, detail])}\n".encode())


class Result(unittest.TestResult):
    """Gives a test one outcome, however many subtests it has."""

    def __init__(self, mark: str, tests: list[str]) -> None:
        super().__init__()
        self.mark = mark
        self.tests = tests

    def note(self, test: unittest.TestCase, outcome: str, detail: str = "") -> None:
        """The outcome of setting up a class or a module is that of each of its tests."""
        owner = re.fullmatch(r"setUp(?:Class|Module) \((.*)\)", test.id())
        for name in [name for name in self.tests if name.startswith(f"{owner[1]}.")] if owner else [test.id()]:
            log(self.mark, name, outcome, detail)

    def startTest(self, test: unittest.TestCase) -> None:
        self.note(test, "started")

    def stopTest(self, test: unittest.TestCase) -> None:
        self.note(test, "stopped")

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.note(test, "passed")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.note(test, "skipped", "it fails, as CPython expects")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.note(getattr(test, "test_case", test), "skipped", reason)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self.note(test, "failed", f"{err[0].__name__}: {ascii(str(err[1]))[1:-1][:300]}")

    addFailure = addError

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.note(test, "failed", "it was expected to fail")

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self.addError(test, err)


def prune(suite: Any, done: set[str]) -> list[str]:
    """Gives the tests that are left. Works in place, because some modules have suites with a set-up of their own."""
    suite._tests = [test for test in suite if isinstance(test, unittest.TestSuite) or test.id() not in done]
    return [name for test in suite for name in (prune(test, done) if hasattr(test, "_tests") else [test.id()])]


def main(folder: str, module: str, done: list[str], mark: str, most: int | None = None) -> None:
    sys.path.insert(0, folder)
    # Newer tests split this as a shell would, and that of the embedded build has an open quote.
    sysconfig.get_config_vars()["CONFIG_ARGS"] = ""
    # As under CPython's own runner, tests that need a network or much time or memory skip themselves.
    vars(importlib.import_module("test.support")).update(use_resources={}, verbose=0)
    try:
        suite = unittest.TestLoader().loadTestsFromModule(importlib.import_module(f"test.{module}"))
    except unittest.SkipTest as reason:
        log(mark, module, "skipped", str(reason))
        return
    tests = prune(suite, set(done))
    for test in tests:
        log(mark, test, "found")
    suite.run(Result(mark, prune(suite, set(tests[most:])) if most else tests))
