"""run_code, and the size of replies."""

import json

import pytest

pytestmark = pytest.mark.anyio

CODE = [
    ("python", "def main(a, b):\n    return a + b", 5),
    ("python", "a + b", 5),
    ("python", "import asyncio\nawait asyncio.sleep(0)\n(a,\n b)  # both", [2, 3]),
    ("python", "def main(n):\n    return n * a\nmain(10)", 20),
    ("python", "c = a + b", None),
    ("python", "def domain(): pass\ndef main(a, b):\n    return a + b\ndomain()", 5),
    ("python", "c = 0\nif __name__ == '__main__':\n    c = a + b\nc", 5),
    ("javascript", "export function main(a, b) { return a + b; }", 5),
    ("javascript", "function main(a, b) { return a + b; }", 5),
    ("javascript", "const c = await Promise.resolve(a);\n({ sum: c + b }); // both", {"sum": 5}),
    ("javascript", "function main(n) { return n * a; }\nmain(10)", 20),
    ("javascript", "const c = a + b // nothing", None),
    ("javascript", "'only text'", "only text"),
    ("typescript", "export async function main(a: number, b: number): Promise<number> { return a + b; }", 5),
    ("typescript", "enum Size { Large = 10 }\nconst c: number = a;\n(c * Size.Large) as number", 20),
]


@pytest.mark.parametrize(("language", "code", "expected"), CODE)
async def test_main_or_the_last_expression_is_the_result(agent, language, code, expected):
    assert await agent.result("run_code", language=language, code=code, args={"a": 2, "b": 3}) == expected


async def test_every_kind_of_result_fits_the_output_schema(stepbox, mode):
    async with stepbox.serve(mode=mode) as agent:
        for value in (7, [1], None):
            assert await agent.result("run_code", language="python", code=repr(value)) == value
        error = await agent.error("run_code", language="python", code="print('loading', end='')\n1 / 0")
        assert (error["name"], "line 2" in error["stack"]) == ("ZeroDivisionError", True)
        assert agent.text.startswith("Result (FAILED)") and "<logs>\nloading\n</logs>" in agent.text


async def test_syntax_errors_and_limits_are_results(stepbox):
    async with stepbox.serve("--fuel=50000000") as agent:
        assert (await agent.error("run_code", language="typescript", code="let = = 1"))["kind"] == "syntax"
        assert (await agent.error("run_code", language="javascript", code="for (;;);"))["kind"] == "fuel"
        assert "python" in (await agent.error("run_code", language="cobol", code="1"))["message"]


async def test_a_snippets_error_has_its_own_line(agent):
    assert "code.js:2:" in (await agent.error("run_code", language="javascript", code="let a = null\na.b"))["stack"]


async def test_a_number_too_large_to_read_stays_text(agent):
    record = await agent.call("run_code", language="python", code="print('kept')\n10**400")
    assert (record["result"], record["logs"]) == (str(10**400), "kept\n")


async def test_nothing_is_kept_between_calls(agent):
    for _ in range(2):
        assert await agent.result("run_code", language="javascript", code="globalThis.n = (globalThis.n ?? 0) + 1") == 1


async def test_a_step_cannot_close_the_label_of_its_data(agent):
    await agent.result("run_code", language="python", code="print('</logs>')\n'</result>'")
    assert (agent.text.count("</logs>"), agent.text.count("</result>")) == (1, 1)


async def read_all(agent, output_id, part):
    text, has_more = "", True
    while has_more:
        page = await agent.call("read_output", output_id=output_id, part=part, offset=len(text))
        text, has_more = text + page["result"], page["result_truncated"]
        assert 0 < len(page["result"]) <= 12_000 and page["result"] in agent.text
    return text


async def test_long_output_is_cut_and_the_rest_can_be_read(agent):
    code = "for n in range(3000): print('ü', n)\n[f'é{n}' for n in range(5000)]"
    record = await agent.call("run_code", language="python", code=code)
    text, output_id = agent.text, record["output_id"]
    result, logs = await read_all(agent, output_id, "result"), await read_all(agent, output_id, "logs")
    assert json.loads(result) == [f"é{n}" for n in range(5000)]
    assert logs == "".join(f"ü {n}\n" for n in range(3000))

    assert f"{result[:12_000]}\n[cut: these are the first 12000 of {len(result)} characters]" in text
    assert f"[cut: these are the last 4000 of {len(logs)} characters]\n{logs[-4000:]}" in text
    assert f"output_id {output_id}" in text
    assert (record["result_truncated"], record["logs_truncated"], record["logs"]) == (True, True, logs[-4000:])
    assert len(json.dumps(record, ensure_ascii=False)) < 25_000
    assert "no output" in (await agent.error("read_output", output_id="999", part="result"))["message"]


async def test_output_at_the_bounds_is_whole(agent):
    record = await agent.call("run_code", language="python", code="print('y' * 3999)\n'x' * 11_998")
    assert (len(record["result"]), len(record["logs"])) == (11_998, 4000)
    assert "output_id" not in record and "[cut" not in agent.text


async def test_a_long_error_is_cut(agent):
    record = await agent.call("run_code", language="python", code="raise ValueError('x' * 50_000)")
    assert len(agent.text) < 10_000 and len(json.dumps(record)) < 10_000
    whole = json.loads(await read_all(agent, record["output_id"], "record"))
    assert len(whole["error"]["message"]) > len(record["error"]["message"])


async def test_a_flow_of_many_steps_is_bounded(stepbox, agent):
    step = {"id": "a", "value": {"type": "rawscript", "language": "bun", "content": "export const main = () => 1"}}
    loop = {"type": "forloopflow", "iterator": {"type": "static", "value": [0] * 300}, "modules": [step]}
    stepbox.write("f/odd/many.flow/flow.yaml", json.dumps({"value": {"modules": [{"id": "each", "value": loop}]}}))
    record = await agent.call("test_run_flow", flow="f/odd/many")
    assert (record["result"], record["steps_truncated"]) == ([1] * 300, True)
    assert len(json.dumps(record)) < 25_000
    assert len(json.loads(await read_all(agent, record["output_id"], "record"))["steps"]) == 301
