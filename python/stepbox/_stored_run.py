"""A run in the store."""

from typing import Any

from ._json import dump_arguments, loads
from ._record import Record
from ._runner import Runner


class StoredRun:
    """A run in the store, which any process can carry on. `Sandbox.stored_run` finds one."""

    def __init__(self, runner: Runner, run_id: str) -> None:
        self._runner = runner
        found = Record(runner.call("record", None, dump_arguments({"run_id": run_id})))
        self.run_id: str = found.run_id or run_id
        """Its full name in the store."""

    def record(self) -> Record:
        """How it stands now."""
        return Record(self._runner.call("record", None, self._request()))

    def interactions(self) -> list[dict[str, Any]]:
        """What it waits for, each with an `id`, `kind`, `step_id`, `prompt`, `schema` and `due_at`."""
        return list(loads(self._runner.call("interactions", None, self._request())))

    def answer(self, interaction: str, value: Any = None, *, approver: str | None = None, deny: bool = False) -> Record:
        """Answers the interaction with this `id`, and carries the run on. Only a test run needs no `approver`."""
        request = self._request(interaction=interaction, answer={"value": value, "approver": approver, "deny": deny})
        return Record(self._runner.call("answer", None, request))

    async def answer_async(
        self, interaction: str, value: Any = None, *, approver: str | None = None, deny: bool = False
    ) -> Record:
        """As `answer`, without blocking the loop."""
        request = self._request(interaction=interaction, answer={"value": value, "approver": approver, "deny": deny})
        return Record(await self._runner.call_async("answer", None, request))

    def resume(self) -> Record:
        """Carries the run on, as far as it can go now."""
        return Record(self._runner.call("resume", None, self._request()))

    async def resume_async(self) -> Record:
        """As `resume`, without blocking the loop."""
        return Record(await self._runner.call_async("resume", None, self._request()))

    def cancel(self) -> Record:
        """Ends the run as cancelled."""
        return Record(self._runner.call("cancel", None, self._request()))

    def _request(self, **fields: object) -> str:
        return dump_arguments({"run_id": self.run_id, **fields})

    def __repr__(self) -> str:
        return f"<StoredRun {self.run_id}>"
