import asyncio
import json

import pytest

from stepbox import Sandbox


def stock(sku: str) -> int:
    """Counts the units in stock."""
    return 60


def test_run_code_has_each_providers_form():
    tool = Sandbox(tools=[stock]).as_tool()
    spec = tool.anthropic()
    assert (list(spec), spec["name"], tool.name) == (["name", "description", "input_schema"], "run_code", "run_code")
    assert spec["input_schema"]["required"] == ["language", "code"]
    assert "stock: Counts the units in stock." in spec["description"]
    function = {"name": "run_code", "description": spec["description"], "parameters": spec["input_schema"]}
    assert tool.openai() == {"type": "function", "function": function}
    assert tool.openai_responses() == {"type": "function", **function, "strict": False}


def test_a_call_is_text_or_a_dict():
    tool = Sandbox(tools=[stock]).as_tool()
    call = {"language": "python", "code": "await tools.stock(sku=sku)", "args": {"sku": "kettle"}}
    for text in tool.call(call), tool.call(json.dumps(call)), asyncio.run(tool.call_async(call)):
        assert text.startswith("Result (SUCCESS)")
        assert "<result>\n60\n</result>" in text


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ('{"code": ', "not valid JSON"),
        ("[]", "must be a JSON object"),
        ("", "`code` must be given"),
        ('{"code": "\ud800"}', "not valid Unicode"),
        ({"code": "1", "language": "component"}, "`language` is"),
        ({"code": "1", "language": {}}, "`language` is"),
        ({"code": "1", "timeout": 999}, "no parameter `timeout`"),
        ({"code": "1", "args": [1]}, "bad_args"),
        ({"code": "def ("}, "syntax"),
        ({"code": "1 / 0"}, "ZeroDivisionError"),
    ],
)
def test_a_models_mistake_is_text(sandbox, call, words):
    for text in sandbox.as_tool().call(call), asyncio.run(sandbox.as_tool().call_async(call)):
        assert text.startswith("Result (FAILED)")
        assert words in text


def test_a_denial_is_text():
    assert "not today" in Sandbox(approve=lambda question: "not today").as_tool().call({"code": "1"})


def test_a_models_arguments_are_never_trusted():
    sandbox, args = Sandbox(variables={"f/a/b": "private"}, trusted_args=True), {"x": "$var:f/a/b"}
    assert sandbox.run("x", args).unwrap() == "private"
    assert '"$var:f/a/b"' in sandbox.as_tool().call({"code": "x", "args": args})


def test_a_workspaces_script_is_a_tool(quotes):
    tool = Sandbox(workspace=quotes).load("f/sales/list_price").as_tool()
    spec = tool.anthropic()
    assert (spec["name"], spec["description"]) == ("f_sales_list_price", "Price an order before any discount")
    assert spec["input_schema"]["required"] == ["units", "unit_price"]
    assert "<result>\n7.5\n" in tool.call({"units": 3, "unit_price": 2.5})


def test_prepared_code_needs_a_name(sandbox):
    with pytest.raises(TypeError, match="name"):
        sandbox.prepare("1").as_tool()


def test_a_name_that_providers_reject_makes_the_arguments_one_string(sandbox):
    tool = sandbox.prepare("def main(größe: int): return größe + 1").as_tool("grow", "Adds one.")
    assert list(tool.openai()["function"]["parameters"]["properties"]) == ["args"]
    assert "<result>\n2\n" in tool.call({"args": '{"größe": 1}'})
