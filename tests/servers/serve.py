"""Starts a throwaway server on a free loopback port, from the programs in $STEPBOX_TEST_SERVERS.

With a command after `--`, it runs that with $SERVER_PORT and $SERVER_CA_FILE set. Otherwise it prints the port and the
CA's file as a line of JSON, and serves until its standard input ends, so that no server outlives a test that is killed.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kinds import KINDS
from server_folder import PortTaken, ServerFolder

# A port is found free before the server binds it, so another process may take it in between.
ATTEMPTS = 5


@dataclass(frozen=True)
class Server:
    port: int
    ca_file: Path


@contextmanager
def serving(kind: str) -> Iterator[Server]:
    for _ in range(ATTEMPTS):
        with ServerFolder() as folder:
            try:
                port = KINDS[kind](folder)
            except PortTaken:
                continue
            yield Server(port, folder.path / "ca.pem")
            return
    sys.exit(f"{kind} found no free port")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("command", nargs="*")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with serving(options.kind) as server:
        if options.command:
            place = {"SERVER_PORT": str(server.port), "SERVER_CA_FILE": str(server.ca_file)}
            sys.exit(subprocess.call(options.command, env=os.environ | place))
        print(json.dumps({"port": server.port, "ca_file": str(server.ca_file)}), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
