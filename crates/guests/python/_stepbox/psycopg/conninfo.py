"""Connection strings as lists of options."""

import os
from collections.abc import Mapping
from typing import Any

from _stepbox.postgres.conninfo import KEYWORDS, parse_conninfo
from _stepbox.postgres.settings import DEFAULTS
from _stepbox.psycopg.package import errors, misc

_HIDDEN = ("password", "sslpassword")
_UNSET = {
    keyword: misc.ConninfoOption(
        keyword=keyword.encode(),
        envvar=variable.encode() if variable else None,
        compiled=DEFAULTS[keyword].encode() if keyword in DEFAULTS else None,
        val=None,
        label=keyword.encode(),
        dispchar=b"*" if keyword in _HIDDEN else b"",
        dispsize=20,
    )
    for keyword, variable in KEYWORDS.items()
}


def settings_in(conninfo: bytes) -> dict[str, str]:
    if not isinstance(conninfo, bytes):
        raise TypeError(f"bytes expected, got {type(conninfo)} instead")
    try:
        return parse_conninfo(conninfo.decode(errors="surrogateescape"))
    except ValueError as error:
        raise errors.OperationalError(str(error)) from None


def as_options(settings: Mapping[str, str]) -> list[Any]:
    options = _UNSET.copy()
    for keyword in settings.keys() & options:
        options[keyword] = options[keyword]._replace(val=settings[keyword].encode(errors="surrogateescape"))
    return list(options.values())


class Conninfo:
    @classmethod
    def get_defaults(cls) -> list[Any]:
        inherited = {keyword: os.environ[name] for keyword, name in KEYWORDS.items() if name and name in os.environ}
        return as_options(DEFAULTS | inherited)

    @classmethod
    def parse(cls, conninfo: bytes) -> list[Any]:
        return as_options(settings_in(conninfo))
