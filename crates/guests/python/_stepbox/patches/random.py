"""Seeds `random` when a run first uses it. Many packages import it, and seeding costs more than a small step."""

from typing import Any

from _stepbox import environment


def apply(module: Any) -> None:
    if not environment.is_preparing():
        return
    namespace = vars(module)
    generator = module._inst
    methods = {name: value for name, value in namespace.items() if getattr(value, "__self__", None) is generator}

    def reveal(name: str) -> object:
        """If this happens while preparing, `preload.refreshers` sees it and has every run seed at its start."""
        if name not in methods:
            raise AttributeError(f"module 'random' has no attribute {name!r}")
        del namespace["__getattr__"], namespace["__dir__"]
        namespace.update(methods)
        if not environment.is_preparing():
            generator.seed()
        return methods[name]

    for name in methods:
        del namespace[name]
    namespace.update(__getattr__=reveal, __dir__=lambda: [*namespace, *methods])
