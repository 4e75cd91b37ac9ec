"""Who may read what, and how a denial says to mend it."""

import json

import pytest

from stepbox import Sandbox

SECRET = "made-up-4711-token"
READ = """import * as wmill from 'windmill-client';
export const main = async () => (await wmill.getVariable('f/a/token')).length;"""


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "f" / "a"
    folder.mkdir(parents=True)
    (folder / "token.variable.json").write_text(json.dumps({"value": SECRET, "is_secret": True}))
    (folder / "read.js").write_text(READ)
    step = {"id": "a", "value": {"type": "script", "path": "f/a/read"}}
    (folder / "x.flow.json").write_text(json.dumps({"modules": [step]}))
    return tmp_path


def test_a_target_that_is_not_trusted_needs_a_grant_and_the_error_names_the_keyword(workspace):
    sandbox = Sandbox(workspace=workspace)
    assert sandbox.load("f/a/read").run().result == len(SECRET)
    outsider = sandbox.load("f/a/read", trusted=False)
    error = outsider.run().error
    assert error.fix == {"action": "allow_variable", "path": "f/a/token"}
    assert 'allow_var=["f/a/token"]' in error.message and "--" not in error.message
    assert outsider.run(allow_var=["f/a/token"]).result == len(SECRET)


def test_a_source_that_is_not_trusted_reads_no_variable(workspace):
    flow = Sandbox(workspace=workspace).load("f/a/x")
    assert flow.run_step("a", source=READ).result == len(SECRET)
    assert flow.run_step("a", source=READ, trusted_source=False).error.kind == "denied"


def test_an_unknown_argument_is_warned_of(sandbox):
    record = sandbox.run("def main(units=1): return units", {"unitz": 2})
    assert record.result == 1 and "did you mean `units`?" in str(record.warnings)
