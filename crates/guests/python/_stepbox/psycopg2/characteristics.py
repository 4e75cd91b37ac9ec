"""The isolation level and modes that transactions begin with."""

from typing import NamedTuple

_LEVELS = {1: "READ COMMITTED", 2: "REPEATABLE READ", 3: "SERIALIZABLE", 4: "READ UNCOMMITTED"}


class Characteristics(NamedTuple):
    """`None` leaves one to the server."""

    isolation_level: int | None = None
    readonly: bool | None = None
    deferrable: bool | None = None

    def begin_statement(self) -> bytes:
        words = ["BEGIN"]
        if self.isolation_level is not None:
            words.append(f"ISOLATION LEVEL {_LEVELS[self.isolation_level]}")
        if self.readonly is not None:
            words.append("READ ONLY" if self.readonly else "READ WRITE")
        if self.deferrable is not None:
            words.append("DEFERRABLE" if self.deferrable else "NOT DEFERRABLE")
        return " ".join(words).encode()

    def set_statements(self) -> dict[str, bytes]:
        """By field, what makes it the session's default. That takes the place of BEGIN in autocommit."""
        switches = {None: "DEFAULT", True: "'on'", False: "'off'"}
        level = "DEFAULT" if self.isolation_level is None else f"'{_LEVELS[self.isolation_level]}'"
        return {
            "isolation_level": f"SET default_transaction_isolation TO {level}".encode(),
            "readonly": f"SET default_transaction_read_only TO {switches[self.readonly]}".encode(),
            "deferrable": f"SET default_transaction_deferrable TO {switches[self.deferrable]}".encode(),
        }


def _text(value: object) -> str:
    return (value.decode() if isinstance(value, bytes) else str(value)).upper()


def parse_level(value: object) -> int | None:
    if value is None or _text(value) == "DEFAULT":
        return None
    if isinstance(value, int):
        if value not in _LEVELS:
            raise ValueError("isolation_level must be between 1 and 4")
        return value
    for level, name in _LEVELS.items():
        if _text(value) == name:
            return level
    raise ValueError(f"bad value for isolation_level: {value!r}")


def parse_switch(value: object) -> bool | None:
    if not isinstance(value, str | bytes):
        return None if value is None else bool(value)
    if _text(value) != "DEFAULT":
        raise ValueError(f"the only string accepted is 'default'; got {value!r}")
    return None
