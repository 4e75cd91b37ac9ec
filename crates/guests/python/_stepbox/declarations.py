"""Runs the declarations at the top of a step while it is prepared: imports, functions, classes and constants.

Each statement is tried under watch. The first that fails, warns, does what `purity` does not allow or meets anything
that differs between runs is undone, and every run starts with it. So all that a user can see happens in the run.
The host bounds the fuel and memory of it all, and prepares the step again without declarations if they need more.
"""

import gc
import sys
import warnings
from collections.abc import Callable
from itertools import islice
from types import CodeType
from typing import Any, NoReturn

from _stepbox import abi, bytecode, environment, host, importer, preload, purity
from _stepbox.snippet import MONITOR

# Trying one takes a copy of the namespace.
MOST_STATEMENTS = 1000

# A step that names one of these could notice the trial.
_MEANS_OF_WATCHING = frozenset(("meta_path", "_showwarnmsg_impl", "__subclasses__"))
# Showing a warning, and calling the host, which would end the sandbox here.
_REFUSED_FUNCTIONS = ((warnings, "_showwarnmsg_impl"), (host, "start"))
_EVENTS = sys.monitoring.events
# A statement with only these cannot fail or run other code.
_INERT = bytecode.opcodes(
    """BUILD_TUPLE LOAD_CONST LOAD_SMALL_INT MAKE_FUNCTION NOP RETURN_VALUE SET_FUNCTION_ATTRIBUTE STORE_GLOBAL
    STORE_NAME"""
)


class _Refused(BaseException):
    """Ends the statement that is being tried."""


class _Watch:
    """While it is entered, it sees what code of the step starts, what that calls, and all imports and warnings."""

    def __init__(self, modules: list[str], scopes: list[CodeType]) -> None:
        self.modules = modules
        self.scopes = scopes
        self.module_of_file = {importer.compiled[name][1].co_filename: name for name in modules}
        self.is_monitoring = False
        # Noted as well as raised, since a library may swallow the exception.
        self.has_refused = False

    def __enter__(self) -> None:
        self.replaced = [(vars(module), name, vars(module)[name]) for module, name in _REFUSED_FUNCTIONS]
        for namespace, name, _ in self.replaced:
            namespace[name] = self.refuse
        sys.meta_path.insert(0, self)

    def __exit__(self, *_error: object) -> None:
        sys.meta_path.remove(self)
        for namespace, name, function in self.replaced:
            namespace[name] = function
        if self.has_refused:
            # Forgets which warnings have been shown.
            vars(warnings)["_filters_mutated"]()
        if self.is_monitoring:
            self._monitor(None, None, _EVENTS.NO_EVENTS)
            abi.free_monitor(MONITOR)

    def refuse(self, *_details: object) -> NoReturn:
        self.has_refused = True
        raise _Refused

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> None:
        """Sees each import of a module that is not loaded yet."""
        package = name.partition(".")[0]
        is_own = any(f"{module}.".startswith(f"{name}.") for module in self.modules)
        is_of_loaded_package = package in purity.PACKAGES and package in sys.modules
        if not (is_own or is_of_loaded_package or preload.is_inert_standard_module(name)):
            self.refuse()

    def watch_calls(self, statement: CodeType) -> None:
        """Monitoring starts only here, since a step with nothing but functions and literals needs none."""
        if not self.is_monitoring:
            self.is_monitoring = True
            sys.monitoring.use_tool_id(MONITOR, "stepbox")
            self._monitor(self._on_start, self._on_call, _EVENTS.PY_START)
        sys.monitoring.set_local_events(MONITOR, statement, _EVENTS.CALL)

    def _monitor(self, on_start: Callable[..., None] | None, on_call: Callable[..., None] | None, events: int) -> None:
        sys.monitoring.register_callback(MONITOR, _EVENTS.PY_START, on_start)
        sys.monitoring.register_callback(MONITOR, _EVENTS.CALL, on_call)
        for code in self.scopes:
            sys.monitoring.set_local_events(MONITOR, code, events)

    def _namespace_of(self, code: CodeType) -> dict[str, Any]:
        """A frame's globals may be stand-ins, which is how annotations with unknown names are read."""
        return vars(sys.modules[self.module_of_file[code.co_filename]])

    def _on_start(self, code: CodeType, _offset: int) -> None:
        if not purity.allows_entering(code, self._namespace_of(code)):
            self.refuse()
        sys.monitoring.set_local_events(MONITOR, code, _EVENTS.PY_START | _EVENTS.CALL)

    def _on_call(self, code: CodeType, _offset: int, function: object, first_argument: object) -> None:
        if not purity.allows_call(function, first_argument, self._namespace_of(code)):
            self.refuse()


def _loggers() -> list[Any]:
    if (logging := sys.modules.get("logging")) is None:
        return []
    return [logging.root, *(each for each in logging.root.manager.loggerDict.values() if hasattr(each, "level"))]


def _undoing(namespace: dict[str, Any], modules: list[str]) -> Callable[[], None]:
    """Gives a function that takes back all that an allowed statement can change from now on."""
    names = namespace.copy()
    not_imported = [name for name in modules if name not in sys.modules]
    # What `logging.basicConfig` and `setLevel` change.
    levels = {logger: logger.level for logger in _loggers()}
    handlers = sys.modules["logging"].root.handlers if levels else []
    handlers_before = handlers.copy()

    def undo() -> None:
        namespace.clear()
        namespace.update(names)
        handlers[:] = handlers_before
        for logger in _loggers() if levels else ():
            if logger.level != (level := levels.get(logger, 0)):
                logger.setLevel(level)
        for name in not_imported:
            parent, _, own_name = name.rpartition(".")
            if sys.modules.pop(name, None) is not None and parent in sys.modules:
                vars(sys.modules[parent]).pop(own_name, None)

    return undo


def _execute(statement: CodeType, namespace: dict[str, Any], watch: _Watch) -> bool:
    """Whether it has run to its end, and would do the same in every run."""
    watch.watch_calls(statement)
    # An annotation in quotes is evaluated unwatched, and so may draw a random number.
    before = abi.call(abi.AMBIENT_USES), preload.generator_states()
    try:
        exec(statement, namespace)
    except BaseException:
        return False
    after = abi.call(abi.AMBIENT_USES), preload.generator_states()
    return after == before and not watch.has_refused and not environment.has_guessed()


def _try(module: CodeType, statement: bytecode.Statement, namespace: dict[str, Any], watch: _Watch) -> bool:
    """Whether the statement is done. If not, it has left nothing behind."""
    if all(opcode in _INERT for opcode, _ in statement.instructions):
        exec(bytecode.only(module, statement), namespace)
        return True
    if not purity.allows_instructions(module, statement.instructions, namespace):
        return False
    undo = _undoing(namespace, watch.modules)
    is_done = _execute(bytecode.only(module, statement), namespace, watch)
    if not is_done:
        undo()
    return is_done


def _declare(module: CodeType, namespace: dict[str, Any], watch: _Watch) -> CodeType | None:
    done_until = 0
    for statement in islice(bytecode.leading_statements(module, purity.OPCODES), MOST_STATEMENTS):
        if not _try(module, statement, namespace, watch):
            break
        done_until = statement.end
    return bytecode.resumed_at(module, done_until)


def run_ahead(entry: str, modules: list[str]) -> CodeType | None:
    """Returns the code of `entry` that is left for each run, if any is. `modules` are all of the step's."""
    nested = [bytecode.with_nested_code(importer.compiled[name][1]) for name in modules]
    module = importer.compiled[entry][1]
    if not all(_MEANS_OF_WATCHING.isdisjoint(code.co_names) for codes in nested for code in codes):
        return module
    watch = _Watch(modules, [code for codes in nested for code in codes[1:]])

    def import_whole(name: str, execute: Callable[[], None]) -> None:
        """One of the step's modules can be imported ahead only if it has nothing but declarations."""
        if name not in modules:
            execute()
        elif _declare(importer.compiled[name][1], vars(sys.modules[name]), watch) is not None:
            watch.refuse()

    environment.start_guessing()
    importer.observer = import_whole
    with watch:
        rest = _declare(module, vars(sys.modules[entry]), watch)
    importer.observer = None
    if rest is not None and watch.is_monitoring:
        # A class that was given up must not stay among the subclasses of its bases.
        gc.collect()
    return rest
