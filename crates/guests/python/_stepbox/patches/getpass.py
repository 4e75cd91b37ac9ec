"""There is no user database and no terminal."""

import os
from typing import Any

from _stepbox.missing import refusal


def getuser() -> str:
    names = map(os.environ.get, ("LOGNAME", "USER", "LNAME", "USERNAME", "WM_USERNAME"))
    return next(filter(None, names), "stepbox")


def apply(module: Any) -> None:
    module.getuser = getuser
    module.getpass = refusal("asking for a password (getpass.getpass)")
