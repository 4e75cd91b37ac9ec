"""Runs once, when the interpreter starts. What it leaves in memory is the base image."""

import sys

sys.path[:] = ["/usr/lib/stepbox"]

from _stepbox import importer  # noqa: E402

importer.install()

from _stepbox import abi, main  # noqa: E402

main.boot()
vars(sys)["_enter"] = main.enter
abi.call(abi.SUCCEED)
