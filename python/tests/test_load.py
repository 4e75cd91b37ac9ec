"""Many runs at once, in a host that has threads of its own."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from conftest import PATIENCE

from stepbox import Sandbox, StepSyntaxError


def test_new_snippets_that_arrive_together_queue_and_finish(sandbox):
    def snippet(number):
        return f"sum(1 for _ in range(200_000)) + {number}"

    # Interpreted, so that one pause by the kernel cannot use up the timeout.
    alone = max(sandbox.run(snippet(-number), compile="never").usage["duration_us"] for number in range(1, 4)) / 1e6

    async def scenario():
        runs = (sandbox.run_async(snippet(number), compile="never", timeout=10 * alone) for number in range(500))
        return await asyncio.gather(*runs)

    records = asyncio.run(scenario())
    assert [record.error or record.result for record in records] == list(range(200_000, 200_500))
    assert max(record.usage["queued_us"] for record in records) > 0


def test_a_thousand_runs_wait_on_a_tool_at_once():
    runs = 1000

    async def scenario():
        waiting, everyone = [], asyncio.Event()

        async def meet() -> str:
            """Returns once every run has called."""
            waiting.append(None)
            if len(waiting) == runs:
                everyone.set()
            await everyone.wait()
            return "met"

        step = Sandbox(tools=[meet], timeout=PATIENCE).prepare("await tools.meet({})", language="javascript")
        return await asyncio.gather(*(step.run_async() for _ in range(runs)))

    assert [record.error or record.result for record in asyncio.run(scenario())] == ["met"] * runs


def test_large_sources_are_parsed_while_other_threads_are_busy(sandbox):
    done = threading.Event()

    def churn():
        while not done.is_set():
            sandbox.run("n", {"n": 1}).unwrap()

    def parse(number):
        # So many tokens that the source is parsed in a process of its own.
        return sandbox.run(f"[{'0, ' * 20_000}].length + {number}", language="javascript").unwrap()

    with ThreadPoolExecutor(8) as pool:
        churners = [pool.submit(churn) for _ in range(2)]
        try:
            assert list(pool.map(parse, range(24))) == list(range(20_000, 20_024))
            too_deep = sandbox.run("[" * 400_000 + "]" * 400_000, language="javascript")
        finally:
            done.set()
    for churner in churners:
        churner.result()
    assert isinstance(too_deep.error, StepSyntaxError) and "nests too deeply" in too_deep.error.message
