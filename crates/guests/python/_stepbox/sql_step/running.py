"""Runs a step's statements in order, on one connection."""

from contextlib import closing
from typing import Any

from _stepbox.errors import unsupported
from _stepbox.postgres import Connection, ConnectionFailure, Result, ServerError
from _stepbox.postgres.errors import UsageError
from _stepbox.sql_step.binding import UNUSED, Bound, bind
from _stepbox.sql_step.database import open_database
from _stepbox.sql_step.errors import PostgresError, place_of, refused_statement, warn
from _stepbox.sql_step.interpolation import interpolator
from _stepbox.sql_step.plan import Plan, Statement, read_plan
from _stepbox.sql_step.rows import collect


def _execute(connection: Connection, plan: Plan, statement: Statement, bound: dict[int, Bound]) -> Result:
    used = set(statement["placeholders"])
    parameters = [bound[number] if number in used else UNUSED for number in range(1, max(used, default=0) + 1)]
    values, types = [it.value for it in parameters], [it.type_oid for it in parameters]
    try:
        return connection.execute(statement["text"].encode(), values, types)
    except (ServerError, UsageError) as error:
        # The client gives up on a COPY, and the server repeats its reason.
        if isinstance(error, UsageError) or "COPY cannot be used here" in str(error):
            raise unsupported(f"{place_of(plan, statement)}: COPY with STDIN or STDOUT") from None
        raise refused_statement(plan, statement, error.report) from None
    except ConnectionFailure as error:
        raise PostgresError(f"{place_of(plan, statement)}: {error}") from None


def main(**arguments: Any) -> object:
    plan = read_plan()
    statements, collection = plan["statements"], plan["collection"]
    for warning in plan["warnings"]:
        warn(warning)

    # Before any statement runs, since each commits by itself.
    interpolate = interpolator(plan["identifiers"], arguments)
    for statement in statements:
        statement["text"] = interpolate(statement["text"])
    numbers = sorted({number for statement in statements for number in statement["placeholders"]})
    bound = {number: bind(plan["parameters"][str(number)], arguments) for number in numbers}

    keeps_all = collection["statements"] == "all" or (
        collection["statements"] == "all_if_several" and len(statements) != 1
    )
    results = []
    with closing(open_database(plan["database"], arguments.get("database"))) as connection:
        for statement in statements:
            result = _execute(connection, plan, statement, bound)
            if keeps_all or statement is statements[-1]:
                results.append(collect(result, collection, connection))
        if connection.replies.transaction != b"I":
            warn("the step ended in a transaction, which is rolled back; end it with COMMIT")
    return results if keeps_all else next(iter(results), None)
