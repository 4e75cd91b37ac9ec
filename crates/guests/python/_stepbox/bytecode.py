"""Reads CPython's bytecode, and cuts a module's code into its statements."""

from collections.abc import Iterator
from opcode import hasjump, opmap, stack_effect
from types import CodeType
from typing import NamedTuple

_CACHE, _EXTENDED_ARG, _RESUME = opmap["CACHE"], opmap["EXTENDED_ARG"], opmap["RESUME"]
_JUMP_FORWARD, _RETURN_VALUE = opmap["JUMP_FORWARD"], opmap["RETURN_VALUE"]
_JUMPS = frozenset(hasjump)
_BACKWARD_JUMPS = (opmap["JUMP_BACKWARD"], opmap["JUMP_BACKWARD_NO_INTERRUPT"])
_NOP = bytes([opmap["NOP"], 0])
_RETURN_ZERO = bytes([opmap["LOAD_SMALL_INT"], 0, _RETURN_VALUE, 0])
# A jump with one `EXTENDED_ARG` takes four bytes, and can pass this many.
_JUMP_BYTES = 4
_LONGEST_JUMP = 2 * 0xFFFF

# An opcode and its argument.
type Instruction = tuple[int, int]


class Statement(NamedTuple):
    """A span of bytes that starts and ends with an empty stack, and that no jump enters or leaves."""

    start: int
    end: int
    instructions: list[Instruction]


def opcodes(names: str) -> frozenset[int]:
    return frozenset(opmap[name] for name in names.split())


def _located(data: bytes, start: int = 0) -> Iterator[tuple[int, int, int]]:
    """The opcode and argument of each instruction, and the offset of the next."""
    high = 0
    for offset in range(start, len(data), 2):
        if (opcode := data[offset]) == _EXTENDED_ARG:
            high = (high | data[offset + 1]) << 8
        elif opcode != _CACHE:
            end = offset + 2
            while end < len(data) and data[end] == _CACHE:
                end += 2
            yield opcode, high | data[offset + 1], end
            high = 0


def instructions(code: CodeType) -> list[Instruction]:
    return [(opcode, argument) for opcode, argument, _ in _located(code.co_code)]


def inner_code(code: CodeType) -> list[CodeType]:
    """The functions and classes that are written directly in `code`."""
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def with_nested_code(code: CodeType) -> list[CodeType]:
    found = [code]
    for outer in found:
        found += inner_code(outer)
    return found


def guarded_spans(code: CodeType) -> Iterator[range]:
    """The offsets that have an exception handler, in order.

    The table has four numbers for each. A byte holds six bits of a number, and a seventh if more follow.
    """
    numbers, number = [], 0
    for byte in code.co_exceptiontable:
        number = number << 6 | byte & 63
        if not byte & 64:
            numbers.append(number)
            number = 0
    spans = zip(numbers[0::4], numbers[1::4], strict=True)
    return (range(2 * start, 2 * (start + length)) for start, length in spans)


def _body_start(code: CodeType) -> int:
    return next(end for opcode, _, end in _located(code.co_code) if opcode == _RESUME)


def _loop_heads(code: CodeType) -> Iterator[int]:
    return (end - 2 * argument for opcode, argument, end in _located(code.co_code) if opcode in _BACKWARD_JUMPS)


def leading_statements(module: CodeType, allowed: frozenset[int]) -> Iterator[Statement]:
    """Up to the first that is in a loop, or has an exception handler or an opcode that is not allowed."""
    start, data = _body_start(module), module.co_code
    limit = min([_LONGEST_JUMP, *_loop_heads(module), *(span.start for span in guarded_spans(module))])
    depth, found, is_last = 0, [], False
    # The depth of the stack at each offset that a jump has yet to land on.
    landings: dict[int, int] = {}
    for opcode, argument, end in _located(data, start):
        if opcode not in allowed or end > limit:
            return
        found.append((opcode, argument))
        depth += stack_effect(opcode, argument)
        if opcode in _JUMPS:
            landings[end + 2 * argument] = depth
        elif opcode == _RETURN_VALUE:
            is_last = True
        if landings:
            depth = landings.pop(end, depth)
        if depth == 0 and not landings and not is_last:
            yield Statement(start, end, found)
            start, found = end, []
    yield Statement(start, len(data), found)


def only(module: CodeType, statement: Statement) -> CodeType:
    """Code for that one statement. Its lines are wrong, so no traceback of it may be shown."""
    data = module.co_code
    alone = data[: _body_start(module)] + data[statement.start : statement.end] + _RETURN_ZERO
    return module.replace(co_code=alone, co_exceptiontable=b"")


def resumed_at(module: CodeType, offset: int) -> CodeType | None:
    """Code that goes on from the statement at `offset`, with the same lines. `None` if nothing is left."""
    data, start = module.co_code, _body_start(module)
    if offset == len(data):
        return None
    skipped = (offset - start - _JUMP_BYTES) // 2
    # Nothing, or only a `pass`, is too short to hold the jump.
    if skipped < 0:
        return module
    jump = bytes([_EXTENDED_ARG, skipped >> 8, _JUMP_FORWARD, skipped & 0xFF])
    return module.replace(co_code=data[:start] + jump + _NOP * skipped + data[offset:])
