import asyncio
import json

import pytest

from stepbox import BadArgsError, Sandbox


def stock(sku: str) -> int:
    """Counts the units in stock."""
    return 60


def test_run_code_has_each_providers_form():
    tool = Sandbox(tools=[stock]).as_tool()
    spec = tool.anthropic()
    assert (list(spec), spec["name"], tool.name) == (["name", "description", "input_schema"], "run_code", "run_code")
    assert spec["input_schema"]["required"] == ["language", "code"]
    assert "stock(" in spec["description"]
    assert "Counts the units in stock." in spec["description"]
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
        ("", "`code`"),
        ('{"code": "\ud800"}', "not valid Unicode"),
        ({"code": "1", "language": "component"}, "language"),
        ({"code": "1", "language": {}}, "language"),
        ({"code": "1", "sesion": "a"}, "`session`"),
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


def test_the_description_comes_from_the_configuration():
    assert "api.example.com" in Sandbox(allow_net=["api.example.com"]).as_tool().anthropic()["description"]
    assert "api.example.com" not in Sandbox().as_tool().anthropic()["description"]


def test_the_name_and_the_description_can_be_replaced(sandbox):
    spec = sandbox.as_tool("run code", "Runs it.").anthropic()
    assert (spec["name"], spec["description"]) == ("run_code", "Runs it.")
    assert {"session", "files"} <= spec["input_schema"]["properties"].keys()


def test_a_tool_owns_the_sessions_that_its_model_names(sandbox):
    tool = sandbox.as_tool()

    def turn(code, session, tool=tool):
        return tool.run({"language": "python", "code": code, "session": session})

    turn("n = 1", "a").unwrap()
    turn("n = 2", "b").unwrap()
    assert (turn("n", "a").result, turn("n", "b").result) == (1, 2)
    assert turn("n", "a", sandbox.as_tool()).error.name == "NameError"
    tool.end_session("a")
    assert (turn("n", "a").status, turn("n", "b").result) == ("failed", 2)
    tool.end_sessions()
    assert turn("n", "b").status == "failed"
    with pytest.raises(BadArgsError, match="unheard"):
        tool.end_session("unheard")


def test_the_record_of_a_models_call_has_its_files(sandbox):
    code = "import shutil\nshutil.copy('in.txt', 'out.txt')"
    call = {"language": "python", "code": code, "files": {"in.txt": "hello"}}
    for record in sandbox.as_tool().run(call), asyncio.run(sandbox.as_tool().run_async(call)):
        assert record.file("out.txt").content == b"hello"
        assert "out.txt" in record.to_model_text()
