import time
from datetime import timedelta

import pytest
from conftest import PATIENCE

import stepbox
from stepbox import Executor, Sandbox


def test_a_run_that_finds_no_slot_is_busy():
    executor = Executor(slots=1, queue_timeout=timedelta(milliseconds=50))
    other = Sandbox(executor=executor).prepare("42", language="javascript")

    def run_another():
        return other.run().error.kind

    holder = Sandbox(executor=executor, tools=[run_another])
    assert holder.run("await tools.run_another({})", language="javascript").unwrap() == "busy"
    assert other.run().unwrap() == 42


def test_the_cache_and_the_store_are_where_they_were_put(tmp_path):
    executor = Executor(slots=2, cache_dir=tmp_path / "cache", cache_size="1GiB", state_dir=tmp_path / "state")
    sandbox = Sandbox(executor=executor)
    run_id = sandbox.run("42", language="javascript", store=True).run_id
    assert any((tmp_path / "cache").iterdir())
    assert (tmp_path / "state/runs.db").is_file()
    assert sandbox.stored_run(run_id).record().result == 42
    with pytest.raises(stepbox.BadArgsError):
        Sandbox().stored_run(run_id)


def test_the_memory_of_all_runs_is_bounded():
    sandbox = Sandbox(executor=Executor(slots=2, total_memory="1MiB"))
    assert isinstance(sandbox.run("len(bytearray(100 << 20))").error, stepbox.BusyError)


def test_the_number_of_sessions_is_bounded():
    sandbox = Sandbox(executor=Executor(slots=2, max_sessions=1))
    with sandbox.session(), pytest.raises(stepbox.BusyError):
        sandbox.session()
    assert sandbox.session().run("42").unwrap() == 42


def test_the_memory_of_sessions_is_bounded():
    session = Sandbox(executor=Executor(slots=2, session_memory="64MiB")).session()
    session.run("n = 1").unwrap()
    assert isinstance(session.run("kept = b'x' * (100 << 20)").error, stepbox.BusyError)
    assert session.run("n").unwrap() == 1


def test_an_idle_session_ends():
    session = Sandbox(executor=Executor(slots=2, session_idle_timeout="10ms")).session()
    deadline = time.monotonic() + PATIENCE
    while (error := session.run("1").error) is None:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert error.name == "SessionEnded"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"slots": 0}, "slots: there can be from 1"),
        ({"max_sessions": -1}, "max_sessions: .* not a whole number"),
        ({"queue_timeout": "soon"}, "queue_timeout: .* not a duration"),
        ({"session_memory": "much"}, "session_memory: .* not a size"),
    ],
)
def test_a_wrong_setting_is_named(settings, words):
    with pytest.raises(stepbox.BadArgsError, match=words):
        Executor(**settings)


def test_settings_are_not_an_executor():
    with pytest.raises(TypeError, match=r"takes a stepbox\.Executor"):
        Sandbox(executor={"slots": 1})
