"""Runs psycopg2's own tests inside stepbox, against a throwaway server. It takes the arguments of `packages.py`."""

import sys
from pathlib import Path

import packages

sys.path.append(str(Path(__file__).resolve().parents[1] / "servers"))

from kinds import NAME, PASSWORD
from serve import serving


def main() -> None:
    with serving("postgres") as server:
        address = f"127.0.0.1:{server.port}"
        grants = ["--allow-tcp", address, "--allow-private", address, "--ca-file", str(server.ca_file)]
        variables = {
            "PGHOST": "127.0.0.1",
            "PGPORT": server.port,
            "PGUSER": NAME,
            "PGPASSWORD": PASSWORD,
            "PSYCOPG2_TESTDB": NAME,
        }
        packages.main(*grants, *(f"--env={name}={value}" for name, value in variables.items()))


if __name__ == "__main__":
    main()
