"""What the server reports, and the ways in which the client fails."""

from _stepbox.errors import StepError

# The codes of a report's fields, under the names that the drivers give them.
FIELDS = {
    "severity": "S",
    "severity_nonlocalized": "V",
    "sqlstate": "C",
    "message_primary": "M",
    "message_detail": "D",
    "message_hint": "H",
    "statement_position": "P",
    "internal_position": "p",
    "internal_query": "q",
    "context": "W",
    "schema_name": "s",
    "table_name": "t",
    "column_name": "c",
    "datatype_name": "d",
    "constraint_name": "n",
    "source_file": "F",
    "source_line": "L",
    "source_function": "R",
}
# The SQLSTATE of a server that is starting or stopping.
CANNOT_CONNECT_NOW = "57P03"
_EXCERPT_WIDTH = 60
_EXCERPT_MARGIN = 10


class Report:
    """An error or a notice from the server."""

    def __init__(self, body: bytes, query: bytes = b"", *, is_error: bool = True) -> None:
        self.fields = {chr(field[0]): field[1:] for field in body.split(b"\0") if field}
        self._query = query
        self._is_error = is_error

    def field(self, name: str, codec: str = "utf-8") -> str | None:
        value = self.fields.get(FIELDS[name])
        return None if value is None else value.decode(codec, "replace")

    def text(self, codec: str = "utf-8", *, with_severity: bool = True) -> str:
        """All of it as libpq words it, with a newline at the end."""
        fields = {code: value.decode(codec, "replace") for code, value in self.fields.items()}
        severity = f"{fields.get('S', 'ERROR')}:  " if with_severity else ""
        lines = [severity + fields.get("M", "")]
        if self._query and fields.get("P", "").isdecimal():
            lines.append(_excerpt(self._query.decode(codec, "replace"), int(fields["P"])))
        elif "q" in fields and fields.get("p", "").isdecimal():
            lines.append(_excerpt(fields["q"], int(fields["p"])))
        labels = {"D": "DETAIL", "H": "HINT", "q": "QUERY"}
        if self._is_error:
            labels["W"] = "CONTEXT"
        lines += [f"{label}:  {fields[code]}" for code, label in labels.items() if code in fields]
        return "\n".join(lines) + "\n"


def _excerpt(query: str, position: int) -> str:
    """The line of `query` that has the character `position`, counted from 1, with a mark below that character."""
    before = query[: position - 1]
    line_start = before.rfind("\n") + 1
    line = query[line_start:].partition("\n")[0].rstrip("\r").replace("\t", " ")
    column = len(before) - line_start
    end = min(len(line), max(_EXCERPT_WIDTH, column + _EXCERPT_MARGIN))
    start = max(0, end - _EXCERPT_WIDTH)
    prefix = f"LINE {before.count('\n') + 1}: {'...' if start else ''}"
    return f"{prefix}{line[start:end]}{'...' if end < len(line) else ''}\n{' ' * (len(prefix) + column - start)}^"


class ServerError(Exception):
    """The server has refused a statement or a login."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.text().rstrip())
        self.report = report


class ConnectionFailure(Exception):
    """There is no connection, or no longer. What the socket, the host or the server said is its cause."""

    @property
    def step_error(self) -> StepError | None:
        """The cause that decides the kind of a step's failure, such as `denied`. Others only repeat the message."""
        cause = self.__cause__
        while cause is not None and not isinstance(cause, StepError):
            cause = cause.__cause__
        return cause


class UsageError(Exception):
    """The connection cannot do this in its present state."""
