import hashlib
import hmac
import random
import secrets
import uuid


def main():
    assert uuid.uuid4() != uuid.uuid4() and uuid.uuid1().version == 1 and uuid.uuid7().version == 7
    assert len(secrets.token_hex(16)) == 32
    assert hashlib.pbkdf2_hmac("sha256", b"passwd", b"salt", 1, 64).hex().endswith("41d3a19783")
    assert len(hashlib.pbkdf2_hmac("sha3_256", b"passwd", b"salt", 2, 40)) == 40
    random.seed(7)
    return [
        hashlib.sha1(b"abc").hexdigest()[:8],
        hmac.new(b"key", b"The quick brown fox jumps over the lazy dog", "sha256").hexdigest()[:8],
        hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 4096).hex(),
        random.randrange(100),
    ]
