"""Runs the turns of a session, in one namespace and on one event loop."""

import asyncio
import contextvars
import json
import marshal
import sys
from collections.abc import Callable, Coroutine
from types import CodeType, CoroutineType, ModuleType
from typing import Any

from _stepbox import abi, arguments, importer, preload, result, snippet, waiting

# A task that is only busy may keep a turn for this many rounds of the loop.
_SPARE_ROUNDS = 100

_scan = json.JSONDecoder().scan_once  # type: ignore[attr-defined]


class Session:
    def __init__(self) -> None:
        module = ModuleType("__main__")
        snippet.prepare()
        snippet.become_main(module, "turn.py")
        sys.argv[:] = ["turn.py"]
        self.namespace = vars(module)
        self.namespace["args"] = {}
        self.loop = asyncio.new_event_loop()
        # The global generators that the code has seeded itself.
        self.seeded: set[str] = set()
        for name in filter(sys.modules.__contains__, ("random", "numpy.random")):
            self._watch_seed(name)

    def _watch_seed(self, name: str) -> None:
        module = sys.modules[name]
        seed_as_usual: Callable[..., None] = module.seed

        def seed(*positional: object, **named: object) -> None:
            seed_as_usual(*positional, **named)
            is_fixed = any(value is not None for value in (*positional[:1], *named.values()))
            (self.seeded.add if is_fixed else self.seeded.discard)(name)

        vars(module)["seed"] = seed

    def _refresh(self) -> None:
        seeded = set(self.seeded)
        for refresh in preload.refreshers(seeded):
            refresh()
        self.seeded = seeded

    def _value_of_text(self, turn: dict[str, Any]) -> object:
        if turn["is_first"]:
            self._refresh()
        if turn["has_modules"]:
            for folder in list(sys.path_importer_cache):
                if not folder.startswith(importer.PACKAGES):
                    del sys.path_importer_cache[folder]
        return snippet.Snippet(turn["path"], turn).run(self.namespace, self._run_async)

    def _value_of_bytecode(self, source: str, start: str, code: CodeType) -> object:
        """`source/src/python/bytecode.rs` has compiled it, other than its `start`."""
        snippet.remember_source(code.co_filename, source)
        if start:
            exec(compile(start, code.co_filename, "exec", 0, True), self.namespace)
        value = eval(code, self.namespace)
        return self._run_async(value) if type(value) is CoroutineType else value

    def run(self) -> bytes:
        if named := arguments.read(True):
            self.namespace.update({"args": named, **named})
        turn = abi.ask(abi.CELL)
        try:
            if turn.startswith(b"{"):
                return result.last_value_json(self._value_of_text(_scan(turn.decode(), 0)[0]))
            return result.last_value_json(self._value_of_bytecode(*marshal.loads(turn)))
        except SystemExit as exit:
            snippet.require_success(exit)
            return b"null"
        finally:
            # The host drops them now.
            while waiting.in_flight:
                waiting.in_flight.popitem()[1].cancel()
            snippet.flush_files()

    def _run_async(self, coroutine: Coroutine[Any, Any, object]) -> object:
        asyncio.set_event_loop(self.loop)
        context = contextvars.copy_context()
        failure, value = self.loop.run_until_complete(self.loop.create_task(self._outcome(coroutine), context=context))
        # A task has a context of its own, but the settings of decimal and numpy must last.
        for variable, setting in context.items():
            variable.set(setting)
        if failure is not None:
            raise failure
        return value

    async def _outcome(self, coroutine: Coroutine[Any, Any, object]) -> tuple[BaseException | None, object]:
        """A task would pass `SystemExit` on in the middle of the loop, which a later turn needs whole."""
        outcome: tuple[BaseException | None, object]
        try:
            outcome = None, await coroutine
        except BaseException as failure:
            outcome = failure, None
        await self._finish_calls()
        return outcome

    async def _finish_calls(self) -> None:
        """Other tasks go on in the next turn that awaits, but a call to the host cannot."""
        rounds = 0
        while rounds < _SPARE_ROUNDS:
            if calls := [future for future in waiting.in_flight.values() if future.get_loop() is self.loop]:
                await asyncio.wait(calls)
                rounds = 0
            elif not vars(self.loop)["_ready"]:
                return
            await asyncio.sleep(0)
            rounds += 1
