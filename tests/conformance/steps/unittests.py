"""Runs one module of CPython's tests. It logs each outcome at once, because a test can end the step."""

import importlib
import json
import os
import sys
import unittest
from typing import Any


def log(mark: str, test: str, outcome: str, detail: str = "") -> None:
    os.write(1, f"\n{mark}{json.dumps([test, outcome, detail])}\n".encode())


class Result(unittest.TestResult):
    """Gives a test one outcome, however many subtests it has."""

    def __init__(self, mark: str) -> None:
        super().__init__()
        self.mark = mark

    def startTest(self, test: unittest.TestCase) -> None:
        log(self.mark, test.id(), "started")

    def addSuccess(self, test: unittest.TestCase) -> None:
        log(self.mark, test.id(), "passed")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.addSuccess(test)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        log(self.mark, getattr(test, "test_case", test).id(), "skipped", reason)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        log(self.mark, test.id(), "failed", f"{err[0].__name__}: {ascii(str(err[1]))[1:-1][:300]}")

    addFailure = addError

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        log(self.mark, test.id(), "failed", "it was expected to fail")

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self.addError(test, err)


def prune(suite: Any, done: set[str]) -> None:
    """In place, because some modules have suites with a set-up of their own."""
    suite._tests = [test for test in suite if isinstance(test, unittest.TestSuite) or test.id() not in done]
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            prune(test, done)


def main(folder: str, module: str, done: list[str], mark: str) -> None:
    sys.path.insert(0, folder)
    # As under CPython's own runner, tests that need a network or much time or memory skip themselves.
    vars(importlib.import_module("test.support"))["use_resources"] = {}
    try:
        suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(f"test.{module}"))
    except unittest.SkipTest as reason:
        log(mark, module, "skipped", str(reason))
        return
    prune(suite, set(done))
    suite.run(Result(mark))
