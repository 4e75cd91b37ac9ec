"""A server's temporary folder, and the programs that run in it."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

LOOPBACK = "127.0.0.1"
# Bounds a hang, and measures nothing.
HANG_SECONDS = 300


class PortTaken(Exception):
    pass


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


class ServerFolder:
    """Leaving it ends its server and removes it. Root's servers run as `nobody`, since PostgreSQL refuses root."""

    def __init__(self) -> None:
        programs = os.environ.get("STEPBOX_TEST_SERVERS") or sys.exit(
            "STEPBOX_TEST_SERVERS must name the folder servers/bin, which `.ci/run fixtures` installs"
        )
        # The link to them may be in a home that `nobody` cannot enter.
        self._programs = Path(programs).resolve()
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._server: subprocess.Popen[bytes] | None = None
        self._stop_signal = signal.SIGKILL
        self.path = Path(tempfile.mkdtemp(prefix="stepbox-server-"))
        self._hand_over(self.path)
        self._log = (self.path / "log").open("ab")
        # What the server leaves outside the folder.
        self.strays: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.send_signal(self._stop_signal)
            self._server.wait(HANG_SECONDS)
        self._log.close()
        shutil.rmtree(self.path)
        for file in self.strays:
            file.unlink(missing_ok=True)

    def write(self, name: str, text: str) -> Path:
        file = self.path / name
        file.write_text(text)
        self._hand_over(file)
        return file

    def run(self, program: str, *arguments: object, stdin: str = "") -> None:
        """Runs a program to its end."""
        if subprocess.run(**self._launch(program, arguments), input=stdin.encode()).returncode:
            sys.exit(f"{program} failed:\n{self.log()}")

    def start(self, program: str, *arguments: object, stop_signal: signal.Signals = signal.SIGKILL) -> None:
        self._stop_signal = stop_signal
        self._server = subprocess.Popen(**self._launch(program, arguments), stdin=subprocess.DEVNULL)

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        assert self._server
        deadline = time.monotonic() + HANG_SECONDS
        while not is_ready():
            has_ended = self._server.poll() is not None
            if "address already in use" in self.log().lower():
                raise PortTaken
            if has_ended or time.monotonic() > deadline:
                sys.exit(f"the server did not start:\n{self.log()}")
            time.sleep(0.02)

    def wait_for_log(self, words: str) -> None:
        self.wait_until(lambda: words in self.log())

    def log(self) -> str:
        return (self.path / "log").read_text(errors="replace")

    def make_certificates(self) -> None:
        """Writes ca.pem, and server.pem with server.key for 127.0.0.1 and localhost."""
        request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-days", "2"]
        self.run("openssl", *request, "-subj", "/CN=stepbox test CA", "-keyout", "ca.key", "-out", "ca.pem",
                 "-addext", "keyUsage=critical,keyCertSign")  # fmt: skip
        self.run("openssl", *request, "-subj", "/CN=localhost", "-keyout", "server.key", "-out", "server.pem",
                 "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=critical,CA:FALSE",
                 "-addext", f"subjectAltName=IP:{LOOPBACK},DNS:localhost")  # fmt: skip

    def _launch(self, program: str, arguments: tuple[object, ...]) -> dict[str, Any]:
        launch: dict[str, Any] = {"args": [self._programs / program, *map(str, arguments)]}
        launch |= {"stdout": self._log, "stderr": self._log}
        launch |= {"cwd": self.path, "env": {"HOME": str(self.path), "TMPDIR": str(self.path), "TZ": "UTC"}}
        if self._owner:
            launch |= {"user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []}
        return launch

    def _hand_over(self, path: Path) -> None:
        if self._owner:
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)
