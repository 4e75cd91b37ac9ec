"""Adds what `hashlib` otherwise gets from OpenSSL."""

from collections.abc import Buffer
from typing import Any

from _stepbox import host
from _stepbox.missing import refusal

_HOST_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
_ROUNDS_IN_A_QUERY = 8192


def _chain(algorithm: str, key: bytes, message: bytes, rounds: int) -> tuple[bytes, int]:
    """The last link of a chain of HMACs, and the XOR of all. The host's cost a fraction of the time."""
    if algorithm in _HOST_ALGORITHMS:
        question = {
            "query": "crypto",
            "operation": "pbkdf2",
            "hash": algorithm,
            "key_length": len(key),
            "rounds": rounds,
        }
        reply = host.query(question, key + message)
        return reply[: len(reply) // 2], int.from_bytes(reply[len(reply) // 2 :])
    import hmac

    combined = 0
    for _ in range(rounds):
        message = hmac.digest(key, message, algorithm)
        combined ^= int.from_bytes(message)
    return message, combined


def pbkdf2_hmac(hash_name: str, password: Buffer, salt: Buffer, iterations: int, dklen: int | None = None) -> bytes:
    """PBKDF2 as in RFC 8018, section 5.2."""
    if iterations < 1:
        raise ValueError("iteration value must be greater than 0.")
    if dklen is not None and dklen < 1:
        raise ValueError("key length must be greater than 0.")
    key = bytes(memoryview(password))
    blocks: list[bytes] = []
    while not blocks or len(blocks) * len(blocks[0]) < (dklen or 0):
        link, block = bytes(memoryview(salt)) + (len(blocks) + 1).to_bytes(4), 0
        for done in range(0, iterations, _ROUNDS_IN_A_QUERY):
            link, combined = _chain(hash_name.lower(), key, link, min(_ROUNDS_IN_A_QUERY, iterations - done))
            block ^= combined
        blocks.append(block.to_bytes(len(link)))
    return b"".join(blocks)[:dklen]


def apply(module: Any) -> None:
    module.pbkdf2_hmac = pbkdf2_hmac
    module.scrypt = refusal("hashlib.scrypt")
    module.__all__ += ("pbkdf2_hmac",)
