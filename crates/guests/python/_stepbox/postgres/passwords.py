"""Hashes a password for `ALTER ROLE`, so that the server never sees it."""

from _stepbox.postgres import scram
from _stepbox.postgres.login import md5_verifier

ALGORITHM_QUERY = b"SHOW password_encryption"


def encrypted(password: bytes, user: bytes, algorithm: bytes) -> bytes:
    """Raises `ValueError` for an unknown algorithm."""
    if algorithm == b"scram-sha-256":
        return scram.verifier(password)
    if algorithm in (b"md5", b"on", b"off"):
        return md5_verifier(password, user)
    raise ValueError(f'unrecognized password encryption algorithm "{algorithm.decode(errors="replace")}"')
