"""Uses a package once while its image is made, so that no run pays for its lazy imports and caches.

They must leave nothing behind that a step could notice, other than modules that are imported already.
"""

import io
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def _import(package: str, modules: str) -> Any:
    for name in modules.split():
        import_module(f"{package}.{name}")
    return import_module(package)


def _numpy() -> None:
    np = _import("numpy", "char fft linalg ma polynomial random rec strings")
    values = np.arange(6.0).reshape(3, 2)
    values.mean(), values.std(), np.median(values), np.unique(values), repr(values), str(values)
    np.polyfit(values[:, 0], values[:, 1], 1)


def _pandas() -> None:
    pd = _import(
        "pandas", "core.methods.to_dict core.reshape.reshape io.formats.csvs io.formats.html io.formats.string"
    )
    frame = pd.read_csv(io.StringIO("day,key,count,price\n2025-01-01,a,1,1.5\n2025-01-02,b,2,\n"), parse_dates=["day"])
    frame.groupby("key")["count"].sum().to_dict()
    frame.groupby("key").agg({"count": "mean", "price": "max"}).reset_index().to_dict("records")
    frame.merge(frame, on="key").sort_values("key").describe().to_string()
    frame.pivot_table(index="key", values="count")
    frame.to_csv(), frame.to_json(date_format="iso")


def _pydantic() -> None:
    pydantic = _import("pydantic", "alias_generators dataclasses functional_serializers functional_validators networks")
    for name in ("BaseModel", "ConfigDict", "Field", "RootModel", "TypeAdapter", "ValidationError"):
        getattr(pydantic, name)
    fields: dict[str, Any] = {"name": (str, pydantic.Field(min_length=1)), "count": (int | None, None)}
    model = pydantic.create_model("WarmUp", tags=(list[str], []), **fields)
    model.model_validate_json('{"name": "a"}').model_dump_json()
    model.model_json_schema()


def _pillow() -> None:
    import_module("PIL.Image").preinit()


def _sqlalchemy() -> None:
    """`create_engine` imports the dialect and the driver that its URL names, so no import of the step shows them."""
    for driver, modules in {"psycopg2": "extras", "psycopg": "types.hstore"}.items():
        if find_spec(driver) is not None:
            _import(driver, modules)
            import_module("sqlalchemy").create_engine(f"postgresql+{driver}://")


def _sympy() -> None:
    _import("sympy", "integrals.heurisch integrals.manualintegrate physics.units sets.setexpr tensor.tensor")


BY_PACKAGE: dict[str, Callable[[], None]] = {
    "numpy": _numpy,
    "pandas": _pandas,
    "pydantic": _pydantic,
    "PIL.Image": _pillow,
    "sqlalchemy": _sqlalchemy,
    "sympy": _sympy,
}

# Each draws entropy once, for the seeds of its hash tables and for nothing else. This makes it do so while it is
# being imported, and not while another package is, which would then have to be imported in every run.
HASH_SEEDERS: dict[str, Callable[[Any], object]] = {
    "jiter": lambda jiter: jiter.from_json(b'{"key": "text"}'),
    "pydantic_core": lambda core: (
        core.SchemaValidator({"type": "literal", "expected": ["text"]}).validate_json('"text"'),
        core.from_json('{"key": "text"}'),
    ),
    "rpds": lambda rpds: rpds.HashTrieMap({"key": 1}),
}
