"""The exceptions that a real socket raises, for the host's errors."""

import errno
import os
from _socket import EAI_NONAME, gaierror

from _stepbox.errors import StepError


def os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def error_number(error: StepError) -> int:
    if error.kind == "denied":
        return errno.EACCES
    return errno.EHOSTUNREACH if error.name == "ENOTFOUND" else getattr(errno, error.name, errno.EIO)


def native(error: StepError) -> OSError:
    """Its cause is `error`, by which an uncaught refusal keeps its kind."""
    failure: OSError
    if error.name == "ENOTFOUND":
        failure = gaierror(EAI_NONAME, str(error))
    elif error.name in ("CertificateError", "TlsError"):
        import ssl

        if error.name == "CertificateError":
            failure = ssl.SSLCertVerificationError(1, f"[SSL: CERTIFICATE_VERIFY_FAILED] {error}")
            failure.reason, failure.verify_code, failure.verify_message = "CERTIFICATE_VERIFY_FAILED", 1, str(error)
        else:
            failure = ssl.SSLError(1, f"[SSL] {error}")
        failure.library = "SSL"
    else:
        failure = OSError(error_number(error), str(error))
    failure.__cause__ = error
    return failure
