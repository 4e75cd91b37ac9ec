"""The examples give the right answers through the real frameworks."""

import subprocess
import sys

import pydantic_ai_agent
import pytest
import smolagents_agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from smolagents import ActionStep


def output_of(example):
    done = subprocess.run([sys.executable, "-B", example.__file__], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_smolagents(code_of_steps, **variables):
    with smolagents_agent.make_agent(smolagents_agent.ScriptedModel(code_of_steps)) as agent:
        answer = agent.run("A task", additional_args=variables)
        return answer, [step for step in agent.memory.steps if isinstance(step, ActionStep)]


def test_smolagents_example_prints_the_total():
    assert output_of(smolagents_agent).splitlines()[-1] == "{'total': 282}"


def test_smolagents_sees_logs_errors_and_results():
    answer, (lookup, mistake, total, _) = run_smolagents(smolagents_agent.STEPS, order={"kettle": 10})
    assert "{'kettle': 64}" in lookup.observations
    assert "name 'price' is not defined" in str(mistake.error)
    assert total.action_output == 640
    assert answer == {"total": 640}


def test_failed_step_shows_its_logs_and_keeps_its_changes():
    answer, (failed, _) = run_smolagents(["n = 6 * 7\nprint('n is', n)\n1 / 0", "final_answer(n)"])
    assert "n is 42" in str(failed.error)
    assert answer == 42


def test_final_answer_ends_the_step_even_inside_try():
    code = "try:\n    final_answer(answer='first')\nexcept Exception:\n    pass\nprint('went on')"
    answer, [step] = run_smolagents([code])
    assert answer == "first"
    assert "went on" not in step.observations


@pytest.mark.parametrize(
    ("call", "message"),
    [("unit_price('spoon')", "KeyError"), ("unit_price('kettle', 2)", "too many arguments for unit_price(sku)")],
)
def test_bad_tool_call_reaches_the_model(call, message):
    answer, (failed, _) = run_smolagents([call, "final_answer(unit_price(sku='toaster'))"])
    assert message in str(failed.error)
    assert answer == 45


def test_second_task_keeps_variables_and_gets_its_own_answer():
    model = smolagents_agent.ScriptedModel(["n = 1\nfinal_answer(n)", "n += 1", "final_answer(n)"])
    with smolagents_agent.make_agent(model) as agent:
        assert [agent.run("Count"), agent.run("Count on", reset=False)] == [1, 2]


def test_pydantic_ai_example_prints_the_total():
    output = output_of(pydantic_ai_agent)
    assert "Result (SUCCESS)" in output
    assert '{"total":282}' in output.replace(" ", "")


def test_pydantic_ai_model_is_told_of_sessions_and_host_tools():
    offered = []

    def model(messages, info):
        offered.extend(info.function_tools)
        return ModelResponse(parts=[TextPart("done")])

    pydantic_ai_agent.make_agent(FunctionModel(model)).run_sync("A task")
    [run_code] = offered
    assert "unit_price" in run_code.description
    assert {"code", "session", "files"} <= run_code.parameters_json_schema["properties"].keys()
