"""What a declaration may do: only work that is usually small, and that leaves no trace if it is given up."""

import builtins
import inspect
import sys
from collections.abc import Iterable
from opcode import _nb_ops, opmap  # type: ignore[attr-defined]
from types import CodeType, ModuleType
from typing import Any

from _stepbox import bytecode, importer

# None loops, or changes an object that was there before.
OPCODES = bytecode.opcodes(
    """
    BINARY_OP BINARY_SLICE BUILD_LIST BUILD_MAP BUILD_SET BUILD_SLICE BUILD_STRING BUILD_TUPLE CALL CALL_INTRINSIC_1
    CALL_INTRINSIC_2 CALL_KW COMPARE_OP CONTAINS_OP CONVERT_VALUE COPY COPY_FREE_VARS DICT_UPDATE FORMAT_SIMPLE
    IMPORT_FROM IMPORT_NAME IS_OP JUMP_FORWARD LIST_APPEND LIST_EXTEND LOAD_ATTR LOAD_BUILD_CLASS LOAD_COMMON_CONSTANT
    LOAD_CONST LOAD_DEREF LOAD_FAST LOAD_FAST_BORROW LOAD_FAST_BORROW_LOAD_FAST_BORROW LOAD_FAST_LOAD_FAST
    LOAD_FROM_DICT_OR_DEREF LOAD_FROM_DICT_OR_GLOBALS LOAD_GLOBAL LOAD_LOCALS LOAD_NAME LOAD_SMALL_INT MAKE_CELL
    MAKE_FUNCTION MAP_ADD NOP NOT_TAKEN POP_JUMP_IF_FALSE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE POP_JUMP_IF_TRUE POP_TOP
    PUSH_NULL RESUME RETURN_VALUE SETUP_ANNOTATIONS SET_ADD SET_FUNCTION_ATTRIBUTE SET_UPDATE STORE_DEREF STORE_FAST
    STORE_FAST_LOAD_FAST STORE_GLOBAL STORE_NAME STORE_SUBSCR SWAP TO_BOOL UNARY_NEGATIVE UNARY_NOT UNPACK_SEQUENCE
    """
)
_BINARY_OP, _STORE_SUBSCR, _LOAD_GLOBAL = opmap["BINARY_OP"], opmap["STORE_SUBSCR"], opmap["LOAD_GLOBAL"]
_LOAD_NAME, _LOAD_CONST = opmap["LOAD_NAME"], opmap["LOAD_CONST"]
_NAME_LOADS = bytecode.opcodes("LOAD_NAME LOAD_FROM_DICT_OR_GLOBALS")
# The others work in place, or can make a huge value of two small ones.
_OPERATORS = frozenset(
    index for index, (_, sign) in enumerate(_nb_ops) if sign in ("[]", "|", "&", "+", "-", "/", "//")
)

# Their classes register nothing when they are subclassed, unlike those of an ORM.
PACKAGES = frozenset(("annotated_types", "pydantic", "pydantic_core", "typing_extensions"))

# By module. A name also stands for the decorator that its call returns. `int` and `Fraction` are left out, since a
# short number with an exponent can take them hours.
_FUNCTIONS = {
    module: frozenset(names.split())
    for module, names in {
        "abc": "abstractmethod",
        "builtins": """__build_class__ classmethod dict float frozenset len list object property set staticmethod
            str tuple dict.fromkeys dict.items dict.keys dict.values property.deleter property.setter
            str.join str.lower str.maketrans str.split str.splitlines str.strip str.upper""",
        "collections": "Counter OrderedDict defaultdict deque namedtuple",
        "contextlib": "asynccontextmanager contextmanager",
        "dataclasses": "dataclass field",
        "datetime": "date datetime time timedelta timezone",
        "decimal": "Decimal",
        "enum": "Enum Flag IntEnum IntFlag StrEnum auto unique",
        "functools": "cache cached_property lru_cache partial total_ordering",
        "logging": "Logger.setLevel basicConfig getLogger",
        "operator": "attrgetter itemgetter",
        "pathlib": "Path PurePath PurePosixPath",
        "re": "compile escape",
        "string": "Template",
        "textwrap": "dedent",
        "typing": "NamedTuple NewType ParamSpec TypeVar TypedDict final override runtime_checkable",
        "uuid": "UUID",
        "zoneinfo": "ZoneInfo",
        "annotated_types": "Ge Gt Le Len Lt MaxLen MinLen",
        "pydantic.config": "ConfigDict",
        "pydantic.dataclasses": "dataclass",
        "pydantic.fields": "Field PrivateAttr computed_field",
        "pydantic.functional_serializers": "PlainSerializer field_serializer model_serializer",
        "pydantic.functional_validators": "AfterValidator BeforeValidator field_validator model_validator",
        "pydantic.type_adapter": "TypeAdapter",
        "pydantic.types": "StringConstraints condecimal confloat conint conlist constr",
    }.items()
}
# They change the class that they are given, and so may only be given a new one.
_CLASS_DECORATORS = ("dataclass", "total_ordering")
# Reading a `defaultdict` calls its factory and keeps the value.
_FACTORIES = (dict, float, int, list, set, str)


def _is_scope_of_a_declaration(code: CodeType) -> bool:
    """Whether it is a class's body, or what CPython makes of annotations and type parameters."""
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    return not is_function or code.co_name.startswith(("__annotate__", "<generic")) or ".format" in code.co_varnames


def _is_trusted(value: object) -> bool:
    """Whether it is the step's own, or of a library that does no hidden work when an operator meets it."""
    if type(value) is ModuleType:
        module = value.__name__
    else:
        module = str((value if issubclass(type(value), type) else type(value)).__module__)
    package = module.partition(".")[0]
    return importer.is_of_step(module) or package in sys.stdlib_module_names or package in PACKAGES


def _stores_an_annotation(code: CodeType, before: list[bytecode.Instruction]) -> bool:
    """Whether the `STORE_SUBSCR` that follows these two instructions does."""
    (opcode, argument), (key_opcode, _) = before
    is_of_annotations = opcode == _LOAD_NAME and code.co_names[argument] == "__annotations__"
    return code.co_name == "__annotate__" or (is_of_annotations and key_opcode == _LOAD_CONST)


def _global_names(code: CodeType, instructions: list[bytecode.Instruction]) -> Iterable[str]:
    for opcode, argument in instructions:
        if opcode in _NAME_LOADS:
            yield code.co_names[argument]
        elif opcode == _LOAD_GLOBAL:
            yield code.co_names[argument >> 1]


def allows_instructions(code: CodeType, instructions: list[bytecode.Instruction], namespace: dict[str, Any]) -> bool:
    """Whether these instructions of `code`, which have none but the `OPCODES`, may run in `namespace`."""
    for index, (opcode, argument) in enumerate(instructions):
        if opcode == _BINARY_OP and argument not in _OPERATORS:
            return False
        if opcode == _STORE_SUBSCR and not _stores_an_annotation(code, instructions[index - 2 : index]):
            return False
    values = (namespace.get(name, vars(builtins).get(name)) for name in _global_names(code, instructions))
    return all(map(_is_trusted, values))


def allows_entering(code: CodeType, namespace: dict[str, Any]) -> bool:
    """Whether this code of the step may start. No function may, whoever calls it."""
    if not _is_scope_of_a_declaration(code):
        return False
    instructions = bytecode.instructions(code)
    # An annotation's scope starts with a check of its parameter.
    if not all(opcode in OPCODES or opcode == opmap["RAISE_VARARGS"] for opcode, _ in instructions):
        return False
    return allows_instructions(code, instructions, namespace)


def allows_call(function: object, first_argument: object, namespace: dict[str, Any]) -> bool:
    name = str(getattr(function, "__qualname__", "")).partition(".<locals>")[0]
    module = getattr(function, "__module__", None) or "builtins"
    if importer.is_of_step(module):
        return str(getattr(function, "__name__", "")).startswith("<generic")
    if name in _CLASS_DECORATORS and isinstance(first_argument, type):
        is_new = first_argument.__module__ == namespace["__name__"]
        if not is_new or any(value is first_argument for value in namespace.values()):
            return False
    if name == "defaultdict" and not any(first_argument is factory for factory in _FACTORIES):
        return False
    return name in _FUNCTIONS.get(module, ())
