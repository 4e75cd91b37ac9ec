"""Bytes, as snippets and tools exchange them with the host: `{"$bytes": BASE64}`."""

import base64
from typing import Any

KEY = "$bytes"
TYPES = (bytes, bytearray, memoryview)


def tagged(value: bytes | bytearray | memoryview) -> dict[str, str]:
    return {KEY: base64.b64encode(bytes(value)).decode()}


def revived(value: Any) -> Any:
    """`value` with `bytes` wherever it has them."""
    if isinstance(value, list):
        return [revived(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and isinstance(value.get(KEY), str):
        try:
            return base64.b64decode(value[KEY], validate=True)
        except ValueError:
            return value
    return {key: revived(item) for key, item in value.items()}
