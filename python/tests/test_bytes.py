import asyncio
import pickle

import pytest

from stepbox import Sandbox, Tool

DATA = b"\x00\xff\x10"
BASE64 = "AP8Q"


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "[isinstance(x['data'], bytes), x['data'][::-1]]"),
        ("javascript", "[x.data instanceof Uint8Array, x.data.reverse()]"),
    ],
)
def test_a_call_that_gives_bytes_gets_bytes(sandbox, kind, language, code):
    args = {"x": {"data": kind(DATA)}}
    for record in (
        sandbox.run(code, args, language=language),
        asyncio.run(sandbox.run_async(code, args, language=language)),
        sandbox.prepare(code, language=language).run(args),
    ):
        assert record.unwrap() == [True, DATA[::-1]]


def test_other_runs_give_base64_text_unless_they_ask(sandbox):
    assert sandbox.run(repr(DATA)).result == BASE64
    assert sandbox.run(repr(DATA), decode_bytes=True).result == DATA
    assert Sandbox(decode_bytes=True).run(repr([DATA, BASE64, b""])).result == [DATA, BASE64, b""]
    assert sandbox.run("x", {"x": DATA}, decode_bytes=False).result == BASE64


def test_a_session_gives_bytes_and_its_json_has_text(sandbox):
    record = sandbox.session().run(repr(DATA))
    assert record.result == pickle.loads(pickle.dumps(record)).result == DATA
    assert f'"result":"{BASE64}"' in record.to_json()
    assert sandbox.session(decode_bytes=False).run(repr(DATA)).result == BASE64


def test_a_workspaces_script_gets_base64_text(tmp_path):
    (tmp_path / "f/a").mkdir(parents=True)
    (tmp_path / "f/a/echo.py").write_text("def main(data: bytes, text: str):\n    return [list(data), text]")
    record = Sandbox(workspace=tmp_path).load("f/a/echo").run({"data": DATA, "text": DATA})
    assert record.unwrap() == [list(DATA), BASE64]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", f"list(await tools.reverse(data={DATA!r}))"),
        ("python", f"list(await tools.reverse(data={BASE64!r}))"),
        ("javascript", "[...await tools.reverse({ data: Uint8Array.of(0, 255, 16) })]"),
    ],
)
def test_a_tool_takes_and_returns_bytes(language, code):
    def reverse(data: bytes) -> bytes:
        return data[::-1]

    assert Sandbox(tools=[reverse]).run(code, language=language).unwrap() == [16, 255, 0]


def test_a_union_tells_text_from_bytes():
    def kind(value: str | bytes):
        return type(value).__name__

    code = f"[await tools.kind(value={DATA!r}), await tools.kind(value={BASE64!r})]"
    assert Sandbox(tools=[kind]).run(code).unwrap() == ["bytes", "str"]


def test_a_tool_without_annotations_gets_bytes_in_a_session_or_on_request():
    sandbox = Sandbox(tools=[Tool(lambda value: repr(value), name="show")])
    code = f"await tools.show(value={DATA!r})"
    assert sandbox.run(code).unwrap() == repr(BASE64)
    assert sandbox.run(code, decode_bytes=True).unwrap() == sandbox.session().run(code).unwrap() == repr(DATA)
