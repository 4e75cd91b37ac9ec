"""Imports the step's modules, our own and the standard library from code that is already compiled."""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import ExtensionFileLoader, FileFinder, PathFinder, SourceFileLoader

from _stepbox import abi, stand_ins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import CodeType, ModuleType

LIBRARY = "/usr/lib/python3.14"
RUNTIME = "/usr/lib/stepbox"
STEP = "/step"
PACKAGES = "/step/site-packages"

# The path and code of the runtime's modules, and later the step's, by name.
compiled: dict[str, tuple[str, CodeType]] = {}
# Called with each module's name and a function that executes it, while the step is prepared.
observer: Callable[[str, Callable[[], None]], None] | None = None


def add(name: str, path: str, shown_as: str, flags: int = 0) -> None:
    with open(path, "rb") as file:
        compiled[name] = (path, compile(file.read().decode(), shown_as, "exec", flags, dont_inherit=True))


def is_of_step(name: str) -> bool:
    """Whether it names one of the step's own files."""
    return name in compiled and compiled[name][0].startswith(f"{STEP}/")


class Loader:
    """Executes one module and then applies our patch for it, if there is one."""

    def __init__(self, path: str, code: CodeType | None) -> None:
        self.path = path
        self._code = code

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def get_code(self, name: str) -> CodeType:
        return self._code or compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        code = self.get_code(name)
        if name not in compiled:
            self._code = None
        offered = stand_ins.offer(name, self.path.startswith(PACKAGES))
        try:
            if observer is None:
                exec(code, module.__dict__)
            else:
                observer(name, lambda: exec(code, module.__dict__))
        finally:
            stand_ins.restore(offered)
        apply_patch(name)

    def get_data(self, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    def get_source(self, name: str) -> str:
        return self.get_data(self.path).decode(errors="replace")

    def get_filename(self, name: str) -> str:
        return self.path

    def is_package(self, name: str) -> bool:
        return self.path.endswith("/__init__.py")

    def get_resource_reader(self, name: str) -> object:
        from importlib.readers import FileReader

        return FileReader(self)  # type: ignore[arg-type]


# `warnings` looks past frames with such a file name, and so blames the line that imports a deprecated module.
Loader.exec_module.__code__ = Loader.exec_module.__code__.replace(co_filename="<frozen importlib._bootstrap_stepbox>")


class NativeLoader(ExtensionFileLoader):
    """Starts a module that was linked into the interpreter."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        try:
            return super().create_module(spec)
        except ImportError as error:
            if error.path != spec.origin:
                raise
            raise NativeCodeError(f"the native module {spec.name} cannot be loaded: {error}", name=spec.name) from None


class NativeCodeError(ImportError):
    """The linker left the module out. To a step it is a plain `ImportError`."""

    __module__ = "builtins"
    __qualname__ = "ImportError"


NativeCodeError.__name__ = "ImportError"


class ToolsLoader:
    """Gives the builtin `tools` to an import, where no module has that name."""

    def create_module(self, spec: ModuleSpec) -> object:
        return vars(sys.modules["builtins"])["tools"]

    def exec_module(self, module: object) -> None:
        pass


def apply_patch(name: str) -> None:
    patch = f"_stepbox.patches.{name.replace('.', '_')}"
    if patch in compiled and name in sys.modules:
        __import__(patch, fromlist=["apply"]).apply(sys.modules[name])


def _spec(name: str, path: str, code: CodeType | None) -> ModuleSpec:
    spec = ModuleSpec(name, Loader(path, code), origin=path)  # type: ignore[arg-type]
    spec.has_location = True
    if path.endswith("/__init__.py"):
        spec.submodule_search_locations = [path.removesuffix("/__init__.py")]
    return spec


class Finder:
    """Stands in for the path finder, and asks it only for packages and mounted folders."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in compiled:
            return _spec(name, *compiled[name])
        stem = name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            code = abi.ask(abi.MODULE, 0, 0, file.encode())
            if isinstance(code, bytes):
                return _spec(name, f"{LIBRARY}/{file}", marshal.loads(code))
        # Folders in memory have no time, by which the path finder would see that one has changed.
        for folder in sys.path if path is None else path:
            if not str(folder).startswith(STEP):
                sys.path_importer_cache.pop(folder, None)
        spec = PathFinder.find_spec(name, path, target)
        if spec is None:
            if name == "tools":
                return ModuleSpec(name, ToolsLoader())  # type: ignore[arg-type]
            return stand_ins.distutils_spec(path) if name == "distutils" else None
        if isinstance(spec.loader, NativeLoader):
            # Code for another platform is an empty file. A package's optional speed-ups are then simply not found.
            return spec if os.path.getsize(spec.loader.path) else None
        return _spec(name, spec.origin, None) if spec.origin is not None and spec.origin.endswith(".py") else spec

    invalidate_caches = PathFinder.invalidate_caches
    find_distributions = PathFinder.find_distributions


def install() -> None:
    """Compiles the runtime. `modules/` holds what steps import by name, before the standard library."""
    for folder, _, files in os.walk(RUNTIME):
        for file in files if folder != RUNTIME else ():
            path = f"{folder}/{file}"
            stem = (
                path.removeprefix(f"{RUNTIME}/").removeprefix("modules/").removesuffix(".py").removesuffix("/__init__")
            )
            add(stem.replace("/", "."), path, path)
    sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
    sys.path_hooks[-1] = FileFinder.path_hook(
        (NativeLoader, [".cpython-314-wasm32-emscripten.so"]),
        (SourceFileLoader, [".py"]),
        (NativeLoader, [".abi3.so", ".so"]),
    )
    sys.path[:] = [STEP, PACKAGES]
    for name in list(sys.modules):
        apply_patch(name)
