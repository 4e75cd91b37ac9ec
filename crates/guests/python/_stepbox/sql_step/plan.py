"""What the host has read from a step's SQL, in crates/source/src/postgresql."""

import json
from typing import Literal, NotRequired, TypedDict

from _stepbox import importer


class Statement(TypedDict):
    text: str
    line: int
    column: int
    placeholders: list[int]


class SqlType(TypedDict):
    name: str
    is_array: bool


class Parameter(TypedDict):
    name: str
    type: SqlType | None
    default: NotRequired[object]


class Identifier(TypedDict):
    name: str
    choices: list[str]
    default: object


class Collection(TypedDict):
    statements: Literal["last", "all", "all_if_several"]
    first_row_only: bool
    scalar: bool


class Plan(TypedDict):
    path: str
    statements: list[Statement]
    # By the number of the placeholder.
    parameters: dict[str, Parameter]
    identifiers: list[Identifier]
    database: str | None
    collection: Collection
    warnings: list[str]


def read_plan() -> Plan:
    with open(f"{importer.STEP}/sql_step.json", "rb") as file:
        plan: Plan = json.loads(file.read())
    return plan
