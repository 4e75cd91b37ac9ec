import asyncio
import dataclasses
import json
import os
import pickle
import socket
import threading
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import EXAMPLES

import stepbox
from stepbox import Record, Sandbox, Secret

ADD = "def main(a: int, b: int = 23):\n    return a + b"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", ADD),
        ("python", "a + b"),
        ("python", "\n    def main(a, b):\n        return a + b\n    "),
        ("javascript", "export function main(a, b) { return a + b }"),
        ("javascript", "a + b"),
        ("typescript", "export const main = (a: number, b: number): number => a + b"),
        ("component", (EXAMPLES / "components/add.wat").read_bytes()),
    ],
)
def test_each_language_runs(sandbox, language, code):
    args = {"a": 19, "b": 23}
    assert sandbox.run(code, args, language=language).unwrap() == 42
    assert asyncio.run(sandbox.run_async(code, args, language=language)).unwrap() == 42
    assert sandbox.prepare(code, language=language).run(args).unwrap() == 42


def test_a_snippet_may_import_everything(sandbox):
    assert sandbox.run("from math import *\nisqrt(49)").unwrap() == 7


def test_a_record_has_the_fields_of_its_json(sandbox):
    record = sandbox.run("print('hi')\n{'é': 2**70}")
    assert (record.status, record.result, record.error, record.logs) == ("ok", {"é": 2**70}, None, "hi\n")
    assert record.usage["fuel"] > 0
    assert (record.arguments, record.test) == ([], False)
    for name, value in json.loads(record.to_json()).items():
        assert getattr(record, name) == value
    assert "<result>" in record.to_model_text()
    assert pickle.loads(pickle.dumps(record)).result == record.result
    assert repr(record).startswith("<Record ok: ")


def test_an_integer_that_python_refuses_leaves_the_record_readable(sandbox):
    record = Record(sandbox.run("1").to_json().replace('"result":1', '"result":' + "9" * 5000))
    assert (record.status, record.result) == ("ok", Decimal("9" * 5000))


def test_a_prepared_step_starts_afresh(sandbox):
    count = sandbox.prepare("import math\ndef main():\n    math.n = getattr(math, 'n', 0) + 1\n    return math.n")
    assert [count.run().result for _ in range(3)] == [1, 1, 1]
    assert asyncio.run(count.run_async()).result == 1


def test_a_prepared_step_has_a_schema(sandbox):
    schema = sandbox.prepare(ADD).schema
    assert (schema["required"], schema["properties"]["b"]) == (["a"], {"type": "integer", "default": 23})


def test_an_entrypoint_is_chosen(sandbox):
    code = "def main(): return 1\ndef other(): return 2"
    assert [sandbox.run(code, entrypoint=name).result for name in (None, "other")] == [1, 2]


def test_usual_values_become_json(sandbox):
    point = dataclasses.make_dataclass("Point", ["x"])(1)
    given = [date(2025, 7, 1), Decimal("1.10"), point, {3}]
    assert sandbox.run("x", {"x": given}).result == ["2025-07-01", "1.10", {"x": 1}, [3]]


@pytest.mark.parametrize("value", [object(), float("nan"), [b"bytes", object()]])
def test_other_arguments_raise(sandbox, value):
    with pytest.raises(stepbox.BadArgsError, match="not JSON"):
        sandbox.run("x", {"x": value})


@pytest.mark.parametrize(
    ("error", "code", "keywords"),
    [
        (stepbox.StepError, "1 / 0", {}),
        (stepbox.StepSyntaxError, "def (", {}),
        (stepbox.StepSyntaxError, "'\ud800'", {}),
        (stepbox.FuelError, "while True: pass", {"fuel": 1e7}),
        (stepbox.StepTimeoutError, "while True: pass", {"timeout": 0.05}),
        (stepbox.StepTimeoutError, "while True: pass", {"timeout": timedelta(milliseconds=50)}),
        (stepbox.StepMemoryError, "bytearray(200 << 20)", {"memory": "64MiB"}),
        (stepbox.StackError, "const f = () => [f()]; f()", {"language": "javascript"}),
        (stepbox.ResultSizeError, "'x' * 2000", {"max_result": 1000}),
        (stepbox.BadResultError, "def main():\n    a = []\n    a.append(a)\n    return a", {}),
        (stepbox.BadArgsError, ADD, {"args": [1]}),
        (stepbox.DeniedError, "1", {"approve": lambda question: False}),
        (stepbox.UnsupportedError, "1", {"language": "cobol"}),
    ],
)
def test_a_failure_is_typed(sandbox, error, code, keywords):
    record = sandbox.run(code, **keywords)
    assert (record.status, type(record.error)) == ("failed", error)
    assert json.loads(record.to_json())["error"]["kind"] == error.kind
    assert record.to_model_text().startswith("Result (FAILED)")
    with pytest.raises(error) as raised:
        record.unwrap()
    assert isinstance(raised.value, stepbox.StepboxError)
    assert raised.value.record is record


def test_an_error_keeps_the_steps_own_account(sandbox):
    error = pickle.loads(pickle.dumps(sandbox.run("print('before')\nraise ValueError('no')").error))
    assert (str(error), error.name, error.record.logs) == ("ValueError: no", "ValueError", "before\n")
    assert "line 2" in error.stack


def test_preparing_raises(sandbox):
    with pytest.raises(stepbox.StepSyntaxError):
        sandbox.prepare("def (")


def test_options_of_a_run_last_for_that_run():
    env = {"WHO": "sandbox"}
    sandbox, code = Sandbox(env=env), "import os\nos.environ['WHO']"
    env["WHO"] = "too late"
    assert sandbox.run(code, env={"WHO": "run"}).result == "run"
    assert sandbox.run(code).result == sandbox.run(code, seed=1).result == "sandbox"


@pytest.mark.parametrize(
    ("error", "options", "words"),
    [
        (TypeError, {"time_out": 1}, "no option `time_out`"),
        (TypeError, {"allow_net": "example.com"}, "takes a list"),
        (TypeError, {"env": {"PORT": 80}}, "`env` holds text, not int"),
        (TypeError, {"mounts": [EXAMPLES]}, "`mounts` holds text"),
        (stepbox.BadArgsError, {"seed": -1}, "`seed` is a whole number"),
        (stepbox.BadArgsError, {"workspace": EXAMPLES / "nothing"}, "cannot open"),
        (stepbox.BadArgsError, {"packages": [EXAMPLES / "nothing"]}, "is not a folder"),
        (TypeError, {"decode_bytes": "yes"}, "takes a bool"),
        (TypeError, {"approve": True}, "takes a function"),
        (TypeError, {"now": "today"}, "takes a datetime"),
        (TypeError, {"secrets": {"f/a/b": None}}, "f/a/b"),
        (stepbox.BadArgsError, {"secrets": {"f/a/b": Secret("value", [])}}, "no host"),
        (stepbox.BadArgsError, {"timeout": "soon"}, "not a duration"),
        (stepbox.BadArgsError, {"mounts": [":/data"]}, "not a mount"),
        (stepbox.BadArgsError, {"environment": "live"}, "needs a workspace"),
        (stepbox.BadArgsError, {"test": False, "skip_waits": True}, "only a test run"),
    ],
)
def test_a_wrong_option_raises_at_once(error, options, words):
    with pytest.raises(error, match=words):
        Sandbox(**options)


def test_a_seed_and_a_clock_repeat_a_run():
    sandbox = Sandbox(seed=7, now=datetime(2025, 7, 1, tzinfo=timezone.utc))
    first, second = (sandbox.run("import random, time\n[random.random(), time.time()]").result for _ in range(2))
    assert first == second
    assert first[1] == 1751328000


def test_variables_need_a_grant_and_secrets_are_masked():
    sandbox = Sandbox(variables={"f/a/region": "eu"}, secrets={"f/a/pin": "test-4711"}, resources={"f/a/db": {"n": 1}})
    code = "import wmill as w\n[w.get_variable('f/a/region'), w.get_variable('f/a/pin'), w.get_resource('f/a/db')]"
    assert isinstance(sandbox.run(code).error, stepbox.DeniedError)
    assert sandbox.run(code, allow_var=["f/a/*"]).unwrap() == ["eu", "***", {"n": 1}]


def test_a_mount_is_found_from_where_it_was_named(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/note").write_text("hello")
    monkeypatch.chdir(tmp_path)
    sandbox = Sandbox(mounts=["data:/data"])
    monkeypatch.chdir(tmp_path / "data")
    assert sandbox.run("open('/data/note').read()", seed=1).unwrap() == "hello"
    assert sandbox.run("open('/data/new', 'w')").status == "failed"


def test_packages_are_imported(tmp_path):
    (tmp_path / "rates.py").write_text("VAT = 19")
    assert Sandbox(packages=[tmp_path]).run("import rates\nrates.VAT").unwrap() == 19


@pytest.mark.skipif("STEPBOX_TEST_PACKAGES" not in os.environ, reason="needs the packages of tests/packages")
def test_native_packages_are_imported():
    sandbox = Sandbox(packages=[os.path.join(os.environ["STEPBOX_TEST_PACKAGES"], "python")])
    assert sandbox.run("import numpy\nnumpy.arange(3) * 2").unwrap() == [0, 2, 4]


def test_the_network_needs_a_grant_and_a_bound_secret_reaches_its_host():
    tokens = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens.append(self.headers["x-token"])
            self.send_response(204)
            self.end_headers()

    code = """
        import { getVariable } from "windmill-client";
        export async function main(url) {
          const token = await getVariable("f/a/token");
          return [(await fetch(url, { headers: { "x-token": token } })).status, token];
        }"""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        secret = Secret("test-token", [host])
        fetch = Sandbox(secrets={"f/a/token": secret}, allow_var=["*"]).prepare(code, language="javascript")
        denied, allowed = (
            fetch.run({"url": f"http://{host}"}),
            fetch.run({"url": f"http://{host}"}, allow_private=[host]),
        )
        server.shutdown()
    assert isinstance(denied.error, stepbox.DeniedError)
    status, held = allowed.unwrap()
    assert (status, tokens) == (204, ["test-token"])
    assert "test-token" not in held + repr(secret)


def test_sockets_and_object_storage_have_options(tmp_path):
    code = """
import socket, wmill
with socket.create_connection(("127.0.0.1", port)) as connection:
    wmill.write_s3_file(wmill.S3Object(s3="a/b"), b"stored")
"""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        host = f"127.0.0.1:{port}"
        sandbox = Sandbox(allow_private=[host])
        assert f'allow_tcp=["{host}"]' in str(sandbox.run(code, {"port": port}).error)
        assert "the option `s3`" in str(sandbox.run(code, {"port": port}, allow_tcp=[host]).error)
        sandbox.run(code, {"port": port}, allow_tcp=[host], s3=tmp_path).unwrap()
    assert (tmp_path / "a/b").read_text() == "stored"
