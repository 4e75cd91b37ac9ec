"""The same gate in a terminal, which Python can make and Rust's standard library cannot."""

import fcntl
import json
import os
import pty
import select
import subprocess
import termios
from contextlib import contextmanager

import pytest
from conftest import PATIENCE

PRICE = ["f/sales/list_price", "-a", "units=2", "-a", "unit_price=3", "--ask=*"]


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor = descriptor
        self.process = process

    def question(self):
        shown = b""
        while not shown.endswith(b"JSON object: "):
            assert select.select([self.descriptor], [], [], PATIENCE)[0], shown
            shown += os.read(self.descriptor, 4096)
        return shown.decode()

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def record(self):
        return json.loads(self.process.communicate(timeout=PATIENCE)[0])


def start(stepbox, args, **options):
    command = [stepbox.program, "run", *args, "--json"]
    return subprocess.Popen(
        command, cwd=stepbox.root, env=stepbox.env, stdout=subprocess.PIPE, start_new_session=True, **options
    )


@contextmanager
def terminal(stepbox, *args, typed_ahead=b""):
    ours, theirs = pty.openpty()
    os.write(ours, typed_ahead)
    with start(stepbox, args, stdin=theirs, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize(("typed", "result"), [("y\n", 6), ('{"units": 5, "unit_price": 1}\n', 5)])
def test_a_run_is_approved_as_it_is_or_changed(stepbox, typed, result):
    with terminal(stepbox, *PRICE) as screen:
        assert 'Arguments: {"units":2,"unit_price":3}' in screen.question()
        screen.type("perhaps\n")
        screen.question()
        screen.type(typed)
        assert screen.record()["result"] == result


@pytest.mark.parametrize(("typed", "reason"), [("n too few\n", "too few"), ("\n", "no reason"), ("\x04", "none came")])
def test_a_run_is_denied_whatever_was_typed_before_the_question(stepbox, typed, reason):
    with terminal(stepbox, *PRICE, typed_ahead=b"y\n") as screen:
        screen.question()
        screen.type(typed)
        error = screen.record()["error"]
    assert error["kind"] == "denied" and reason in error["message"]


def test_code_is_shown_and_cannot_move_the_cursor(stepbox):
    file = stepbox.write("../loose.js", "export const main = () => 1; // \x1b[2K")
    with terminal(stepbox, str(file), "--ask=*") as screen:
        question = screen.question()
    assert "main = () => 1" in question and "\x1b" not in question


def test_silence_and_the_lack_of_a_terminal_are_denials(stepbox):
    with terminal(stepbox, *PRICE, "--ask-timeout=100ms") as screen:
        assert "none came" in screen.record()["error"]["message"]
    with start(stepbox, PRICE, stdin=subprocess.DEVNULL) as process:
        assert "none came" in json.load(process.stdout)["error"]["message"]
