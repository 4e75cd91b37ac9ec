from __future__ import annotations

from dataclasses import FrozenInstanceError, asdict, dataclass, field, replace
from enum import Enum, auto
from pprint import pprint
from typing import ClassVar, get_type_hints


class Status(Enum):
    OPEN = auto()
    DONE = auto()


@dataclass(frozen=True, order=True)
class Task:
    MAX_PRIORITY: ClassVar[int] = 5
    priority: int
    title: str
    status: Status = field(default=Status.OPEN, compare=False)
    parent: Task | None = field(default=None, compare=False, repr=False)


tasks = sorted([Task(3, "Write docs"), Task(1, "Fix login"), Task(2, "Deploy")])
tasks[0] = replace(tasks[0], status=Status.DONE)
for task in tasks:
    match task:
        case Task(status=Status.DONE, title=title):
            print("[x]", title)
        case Task(priority, title):
            print(f"[ ] {title} (P{priority})")

pprint(asdict(tasks[0]), width=40)
print(get_type_hints(Task)["parent"], Task)
try:
    tasks[0].priority = 9
except FrozenInstanceError as e:
    print("Error:", e)
