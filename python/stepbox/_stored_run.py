"""A run in the store."""

from typing import Any

from ._json import dump_call
from ._protocol import Request, request, value_of
from ._record import Record
from ._runner import Runner


class StoredRun:
    """A run in the store, which any process can carry on. `Sandbox.stored_run` finds one."""

    def __init__(self, runner: Runner, run_id: str) -> None:
        self._runner = runner
        self.run_id: str = run_id
        """Its full name in the store."""
        self.run_id = self.record().run_id or run_id

    def record(self) -> Record:
        """How it stands now."""
        return self._runner.record(self._runner.call(self._request("record")))

    def interactions(self) -> list[dict[str, Any]]:
        """What it waits for, each with an `id`, `kind`, `step_id`, `prompt`, `schema` and `due_at`."""
        return list(value_of(self._runner.call(self._request("interactions"))))

    def answer(self, interaction: str, value: Any = None, *, approver: str | None = None, deny: bool = False) -> Record:
        """Answers the interaction with this `id`, and carries the run on. Only a test run needs no `approver`."""
        answer = {"value": value, "approver": approver, "deny": deny}
        return self._runner.record(self._runner.call(self._request("answer", interaction=interaction, answer=answer)))

    async def answer_async(
        self, interaction: str, value: Any = None, *, approver: str | None = None, deny: bool = False
    ) -> Record:
        """As `answer`, without blocking the loop."""
        answer = {"value": value, "approver": approver, "deny": deny}
        output = await self._runner.call_async(self._request("answer", interaction=interaction, answer=answer))
        return self._runner.record(output)

    def resume(self, *, from_failed: bool = False) -> Record:
        """Carries the run on, as far as it can go now. `from_failed` starts a new one from its finished steps."""
        return self._runner.record(self._runner.call(self._request("resume", from_failed=from_failed)))

    async def resume_async(self, *, from_failed: bool = False) -> Record:
        """As `resume`, without blocking the loop."""
        return self._runner.record(await self._runner.call_async(self._request("resume", from_failed=from_failed)))

    def cancel(self) -> Record:
        """Ends the run as cancelled."""
        return self._runner.record(self._runner.call(self._request("cancel")))

    def _request(self, operation: str, **fields: object) -> Request:
        return request(operation, None, dump_call({"run_id": self.run_id, **fields}, False)[0])

    def __repr__(self) -> str:
        return f"<StoredRun {self.run_id}>"
