"""Requests to the native module, and what comes back. They are plain tuples, since every run pays for them."""

from typing import Any, TypeAlias

from ._errors import StepboxError, StepSyntaxError, error_from
from ._json import loads
from ._native import Failure, Handle

# Each file's name, with its bytes or its path on the host.
RequestFiles: TypeAlias = list[tuple[str, bytes | str]] | None
Request: TypeAlias = tuple[str, Handle | None, str, str, bytes, RequestFiles]
# JSON, a record's result with its bytes tagged, blobs, and what was made.
Output: TypeAlias = tuple[str, str | None, list[bytes], Handle | None]


def request(
    operation: str,
    handle: Handle | None = None,
    payload: str = "",
    *,
    code: str = "",
    data: bytes = b"",
    files: RequestFiles = None,
) -> Request:
    return operation, handle, payload, code, data, files


def encoded_source(code: str) -> bytes:
    try:
        return code.encode()
    except UnicodeEncodeError as error:
        raise StepSyntaxError(f"the code is not valid Unicode: {error.reason}") from None


def value_of(output: Output) -> Any:
    return loads(output[0])


def blob_of(output: Output) -> bytes:
    [blob] = output[2]
    return blob


def handle_of(output: Output) -> Handle:
    handle = output[3]
    assert handle is not None
    return handle


def typed(failure: Failure) -> StepboxError:
    return error_from(loads(failure.args[0]))
