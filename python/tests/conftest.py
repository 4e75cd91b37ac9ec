import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

from stepbox import Sandbox

EXAMPLES = Path(__file__).resolve().parents[2] / "guest-examples"
# How long a test waits for something that should happen at once. It bounds a hang, and measures nothing.
PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="session", autouse=True)
def _state_dir():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEPBOX_STATE_DIR", folder)
        yield


@pytest.fixture
def sandbox():
    return Sandbox()


@pytest.fixture
def quotes(tmp_path):
    return shutil.copytree(EXAMPLES / "quotes", tmp_path / "quotes")


@pytest.fixture
def spawn():
    """Starts this Python with arguments, or with `-c` and a program, and ends it after the test."""
    children = []

    def start(*args, program=None):
        command = [sys.executable, *(("-c", textwrap.dedent(program)) if program else ()), *map(os.fspath, args)]
        children.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return children[-1]

    yield start
    for child in children:
        with child:
            child.kill()
