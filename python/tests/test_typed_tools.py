import threading
from dataclasses import dataclass, field
from datetime import date, datetime, time, timezone
from decimal import Decimal
from enum import Enum
from typing import Literal, NamedTuple, TypedDict
from uuid import UUID

import pytest

from stepbox import Sandbox, Tool


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


@dataclass
class Line:
    sku: str
    price: Decimal
    speed: Speed = Speed.SLOW
    label: str = field(init=False, default="")

    def __post_init__(self):
        if self.price < 0:
            raise ValueError("a price is not negative")


@dataclass
class Tree:
    due: date
    children: "list[Tree]" = field(default_factory=list)


@dataclass
class Card:
    kind: Literal["card"]


@dataclass
class Cash:
    kind: Literal["cash"]


class Point(NamedTuple):
    x: int
    y: int


class Delivery(TypedDict):
    on: date


DAY = date(2025, 7, 1)


def received(annotation, value):
    """What a tool with this annotation gets when code passes `value`, or else the message of the code's error."""
    got = []

    def take(x: annotation):
        got.append(x)

    error = Sandbox(tools=[take]).run("await tools.take(x=x)", {"x": value}).error
    assert bool(got) == (error is None)
    return got[0] if got else error.message


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (Speed, "fast", Speed.FAST),
        (Literal[Speed.FAST], "fast", Speed.FAST),
        (date, "2025-07-01", DAY),
        (datetime, "2025-07-01T09:30:00.000Z", datetime(2025, 7, 1, 9, 30, tzinfo=timezone.utc)),
        (datetime, "2025-07-01T09:30:00", datetime(2025, 7, 1, 9, 30)),
        (time, "09:30:00", time(9, 30)),
        (Decimal, "1.10", Decimal("1.10")),
        (Decimal, 0.1, Decimal("0.1")),
        (UUID, str(UUID(int=7)), UUID(int=7)),
        (bytearray, "AP8Q", bytearray(b"\x00\xff\x10")),
        (tuple[int, date], [1, "2025-07-01"], (1, DAY)),
        (tuple[date, ...], ["2025-07-01"] * 3, (DAY,) * 3),
        (Point, [1, 2], Point(1, 2)),
        (set[Speed], ["fast", "fast"], {Speed.FAST}),
        (frozenset[int], [1], frozenset({1})),
        (date | None, None, None),
        (date | str, "soon", "soon"),
        (Card | Cash, {"kind": "cash"}, Cash("cash")),
        (Delivery, {"on": "2025-07-01", "more": 1}, {"on": DAY, "more": 1}),
        (dict[str, list[Line]], {"a": [{"sku": "s", "price": "2"}]}, {"a": [Line("s", Decimal(2))]}),
        (Tree, {"due": "2025-07-01", "children": [{"due": "2025-07-01"}]}, Tree(DAY, [Tree(DAY)])),
    ],
)
def test_an_argument_has_the_type_of_its_annotation(annotation, given, expected):
    assert repr(received(annotation, given)) == repr(expected)


@pytest.mark.parametrize(
    ("annotation", "given", "words"),
    [
        (Speed, "warp", "fast"),
        (date, "tomorrow", "`x` must be a date such as 2025-07-01, not 'tomorrow'"),
        (date | None, "tomorrow", "`x` must be a date"),
        (date | UUID, "tomorrow", "`x` fits none of its types"),
        (Decimal, "NaN", "must be a decimal number"),
        (bytes, "not base64", "must be bytes or base64 text"),
        (tuple[int, int], [1], "2 items"),
        (set, [[1]], "cannot be a set"),
        (list[Line], [{"sku": "s", "price": "much"}], "`x[0].price` must be a decimal number"),
        (Line, {"sku": "s", "price": -1}, "`x` is not a valid Line: a price is not negative"),
        (Line, {"sku": "s", "price": 1, "label": "mine"}, "label"),
        (Tree, {"due": "2025-07-01", "children": [{}]}, "`x.children[0]` lacks the field `due`"),
        (Tree, {"due": "2025-07-01", "children": [1]}, "`x.children[0]` must be an object"),
    ],
)
def test_a_value_that_does_not_fit_never_reaches_the_tool(annotation, given, words):
    message = received(annotation, given)
    assert "wrong arguments for the tool `take`" in message
    assert words in message


def test_a_dataclass_is_described_as_an_argument_and_as_a_result():
    def reprice(line: Line) -> Line: ...

    tool = Tool(reprice)
    speed = {"type": "string", "enum": ["slow", "fast"]}
    assert tool.schema["properties"]["line"] == {
        "type": "object",
        "properties": {"sku": {"type": "string"}, "price": {"type": ["string", "number"]}, "speed": speed},
        "required": ["sku", "price"],
        "additionalProperties": False,
    }
    assert tool.returns["required"] == ["sku", "price", "speed", "label"]
    assert tool.returns["properties"]["price"] == {"type": "string"}


@pytest.mark.parametrize(
    ("annotation", "schema"),
    [
        (None, {"type": "null"}),
        (list[date], {"type": "array", "items": {"type": "string", "format": "date"}}),
        (list[threading.Thread], {"type": "array", "items": {}}),
        (threading.Thread, None),
        ("Unknown", None),
        ("not a type!", None),
    ],
)
def test_a_results_annotation_is_never_an_error(annotation, schema):
    def look() -> annotation: ...

    assert Tool(look).returns == schema


def test_a_model_is_told_of_the_result():
    returns = {"type": "object", "properties": {"units_in_stock": {"type": "integer"}}}
    sandbox = Sandbox(tools=[Tool(lambda: None, name="stock", returns=returns)])
    assert "units_in_stock" in sandbox.as_tool().anthropic()["description"]
    with pytest.raises(TypeError, match="JSON Schema"):
        Tool(lambda: 1, returns=int)


def test_a_tool_with_its_own_schema_gets_json_values():
    def kind(day: date):
        return type(day).__name__

    sandbox = Sandbox(tools=[Tool(kind, schema={"type": "object"})])
    assert sandbox.run("await tools.kind(day='2025-07-01')").unwrap() == "str"


def test_pydantic_models_are_checked_by_their_own_rules():
    pydantic = pytest.importorskip("pydantic")

    class Item(pydantic.BaseModel):
        title: str = pydantic.Field(alias="name", min_length=2)
        price: Decimal
        parts: "list[Item]" = pydantic.Field(default_factory=list)

    class Order(pydantic.BaseModel, strict=True):
        due: date
        items: list[Item]

    order = {"due": "2025-07-01", "items": [{"name": "kettle", "price": "1.10", "parts": []}]}
    assert received(list[Order], [order]) == [Order(due=DAY, items=[Item(name="kettle", price=Decimal("1.10"))])]
    order["items"][0]["parts"].append({"name": "x", "price": 1})
    assert "`x` is not a valid Order: items.0.parts.0.name: String should have at least" in received(Order, order)

    def first(order: Order) -> Item: ...

    tool = Tool(first)
    assert tool.schema["properties"]["order"]["properties"]["items"]["items"]["required"] == ["name", "price"]
    assert list(tool.returns["properties"]) == ["title", "price", "parts"]


def test_a_pydantic_model_takes_bytes():
    pydantic = pytest.importorskip("pydantic")

    class Upload(pydantic.BaseModel):
        data: bytes = pydantic.Field(max_length=2)

    assert received(Upload, {"data": b"\x00\xff"}) == Upload(data=b"\x00\xff")
