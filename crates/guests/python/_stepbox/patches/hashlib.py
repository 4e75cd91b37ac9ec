"""Adds what `hashlib` otherwise gets from OpenSSL."""

import json
from collections.abc import Buffer, Callable
from typing import Any

from _stepbox import abi
from _stepbox.missing import refusal

_HOST_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")


def _signer(algorithm: str, key: bytes) -> Callable[[bytes], bytes]:
    """HMAC under one key. The host's costs a fraction of the fuel, which matters over many rounds."""
    if algorithm not in _HOST_ALGORITHMS:
        import hmac

        return lambda message: hmac.digest(key, message, algorithm)
    question = json.dumps({"query": "hmac", "algorithm": algorithm, "key_length": len(key)}).encode()

    def sign(message: bytes) -> bytes:
        abi.call(abi.ATTACH, 0, 0, key + message)
        return abi.ask(abi.QUERY, 0, 0, question)

    return sign


def pbkdf2_hmac(hash_name: str, password: Buffer, salt: Buffer, iterations: int, dklen: int | None = None) -> bytes:
    """PBKDF2 as in RFC 8018, section 5.2."""
    if iterations < 1:
        raise ValueError("iteration value must be greater than 0.")
    if dklen is not None and dklen < 1:
        raise ValueError("key length must be greater than 0.")
    sign = _signer(hash_name.lower(), bytes(memoryview(password)))
    blocks: list[bytes] = []
    while not blocks or len(blocks) * len(blocks[0]) < (dklen or 0):
        link = sign(bytes(memoryview(salt)) + (len(blocks) + 1).to_bytes(4))
        block = int.from_bytes(link)
        for _ in range(iterations - 1):
            link = sign(link)
            block ^= int.from_bytes(link)
        blocks.append(block.to_bytes(len(link)))
    return b"".join(blocks)[:dklen]


def apply(module: Any) -> None:
    module.pbkdf2_hmac = pbkdf2_hmac
    module.scrypt = refusal("hashlib.scrypt")
    module.__all__ += ("pbkdf2_hmac",)
