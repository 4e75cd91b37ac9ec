"""How a step's failures and warnings are worded."""

import re
from functools import cache

from _stepbox import abi
from _stepbox.errors import StepError
from _stepbox.postgres import Report
from _stepbox.sql_step.plan import Plan, Statement

_SHOWN_AROUND = 80
# Under the names that the record's `extra` has for them.
_FIELDS = {
    "code": "sqlstate",
    "detail": "message_detail",
    "hint": "message_hint",
    "context": "context",
    "table": "table_name",
    "column": "column_name",
    "constraint": "constraint_name",
}
_BINDING = re.compile(r"unnamed portal parameter \$(\d+)")


class PostgresError(Exception):
    """The server has refused a statement or the login, or cannot be reached."""

    __module__ = "builtins"


@cache
def warn(message: str) -> None:
    """Once, however many rows give cause."""
    abi.call(abi.WARN, 0, 0, message.encode())


def bad_argument(name: str, why: str) -> StepError:
    return StepError("bad_args", "BadArguments", f"the argument `{name}` {why}")


def place_of(plan: Plan, statement: Statement, before: str = "") -> str:
    """As `path:line:column`, of what follows the text `before` in a statement."""
    line = statement["line"] + before.count("\n")
    column = len(before) - before.rfind("\n") if "\n" in before else statement["column"] + len(before)
    return f"{plan['path']}:{line}:{column}"


def refused_statement(plan: Plan, statement: Statement, report: Report) -> PostgresError:
    """It points to the start of the statement, unless the server says where the fault is."""
    text, position = statement["text"], report.field("statement_position") or ""
    before = text[: int(position) - 1] if position.isdecimal() else ""
    fields = {name: value for name, field in _FIELDS.items() if (value := report.field(field))}
    parts = [f"{place_of(plan, statement, before)}: {report.field('message_primary')}"]
    if (binding := _BINDING.search(fields.get("context", ""))) and binding[1] in plan["parameters"]:
        parts.append(f"in the argument `{plan['parameters'][binding[1]]['name']}`")
    error = PostgresError("; ".join(parts + [fields[name] for name in ("detail", "hint") if name in fields]))
    vars(error).update(fields)
    start = before.rpartition("\n")[2][-_SHOWN_AROUND:]
    end = text[len(before) :].partition("\n")[0].rstrip()[:_SHOWN_AROUND]
    error.add_note(f"    {start}{end}\n    {' ' * len(start)}^".replace("\t", " "))
    return error
