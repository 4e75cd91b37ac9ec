"""Run Python, JavaScript and TypeScript in fresh, fuel-limited WebAssembly sandboxes.

>>> Sandbox().run("a + b", {"a": 19, "b": 23}).unwrap()
42
"""

from ._batch import BatchOptions, BatchSummary
from ._errors import (
    BadArgsError,
    BadResultError,
    BusyError,
    DeniedError,
    FlowError,
    FuelError,
    HostError,
    ResultSizeError,
    RunCancelledError,
    StackError,
    StepboxError,
    StepError,
    StepMemoryError,
    StepSyntaxError,
    StepTimeoutError,
    UnsupportedError,
    WaitingError,
)
from ._executor import Executor
from ._files import OutputFile
from ._model_tool import CodeTool, ModelTool
from ._native import VERSION as _VERSION
from ._options import Options, Question, Secret
from ._record import Record
from ._sandbox import Sandbox
from ._session import Session
from ._stored_run import StoredRun
from ._target import Target
from ._tool import Tool

__version__: str = _VERSION

__all__ = [
    "BadArgsError",
    "BadResultError",
    "BatchOptions",
    "BatchSummary",
    "BusyError",
    "CodeTool",
    "DeniedError",
    "Executor",
    "FlowError",
    "FuelError",
    "HostError",
    "ModelTool",
    "Options",
    "OutputFile",
    "Question",
    "Record",
    "ResultSizeError",
    "RunCancelledError",
    "Sandbox",
    "Secret",
    "Session",
    "StackError",
    "StepError",
    "StepMemoryError",
    "StepSyntaxError",
    "StepTimeoutError",
    "StepboxError",
    "StoredRun",
    "Target",
    "Tool",
    "UnsupportedError",
    "WaitingError",
]
