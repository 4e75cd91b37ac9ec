"""The host ABI. `src/op.rs` documents each operation."""

import sys
from _collections_abc import Callable

# Each takes (op, a=0, b=0, data=b""), and returns a negated WASI error number if the host refuses.
call: Callable[..., int] = vars(sys).pop("_abi_call")
ask: Callable[..., bytes] = vars(sys).pop("_abi_ask")
# Sleeps until the timer or request with this id is done, or any if it is 0. Returns its id, or 0.
wait: Callable[[int], int] = vars(sys).pop("_abi_wait")
# Decodes the arguments, given the list of their constants. Arguments that came as text are given back as they are.
build: Callable[[object], dict[str, object]] = vars(sys).pop("_abi_build")
# Frees a tool of `sys.monitoring` that watches nothing. `free_tool_id` would also have all code instrumented anew.
free_monitor: Callable[[int], None] = vars(sys).pop("_free_monitor")
# Stops counting the references to these objects, and to all that they refer to.
make_immortal: Callable[[list[object]], None] = vars(sys).pop("_make_immortal")


def _operation(name: bytes) -> int:
    return call(0, 0, 0, name)


AMBIENT_USES = _operation(b"ambient_uses")
ANSWER = _operation(b"answer")
ANSWER_BODY = _operation(b"answer_body")
ARGUMENTS = _operation(b"arguments")
ATTACH = _operation(b"attach")
CANCEL = _operation(b"cancel")
CELL = _operation(b"cell")
DUPLICATE = _operation(b"duplicate")
ENVIRONMENT = _operation(b"environment")
FAIL = _operation(b"fail")
INPUT = _operation(b"input")
MODULE = _operation(b"module")
OPEN_FOR_WRITING = _operation(b"open_for_writing")
QUERY = _operation(b"query")
START = _operation(b"start")
SUCCEED = _operation(b"succeed")
TIMER = _operation(b"timer")
WARN = _operation(b"warn")
