"""Connects to the database that a `postgresql` resource describes."""

from typing import Any

from _stepbox import host, tls
from _stepbox.errors import StepError, unsupported
from _stepbox.postgres import Connection, ConnectionFailure, ServerError, connect
from _stepbox.sql_step.errors import PostgresError

_FIELD_TYPES = {"host": str, "dbname": str, "port": int, "user": str, "password": str, "sslmode": str}
_DEFAULTS = {"port": 5432, "user": "postgres", "password": "", "sslmode": "prefer"}
# Windmill uses TLS only where it must.
_USES_TLS = {"disable": False, "allow": False, "prefer": False, "require": True, "verify-ca": True, "verify-full": True}
_CONNECT_SECONDS = "20"
# Results are read from the server's text, in these styles.
STYLES = {"DateStyle": "ISO", "IntervalStyle": "postgres"}


def _bad_database(why: str) -> StepError:
    return StepError("bad_args", "BadArguments", why)


def _resource(path: str | None, argument: object) -> dict[str, Any]:
    resource = argument if path is None else host.request_now({"kind": "get_resource", "path": path})[0]
    if isinstance(resource, dict):
        return resource
    if path is not None:
        raise _bad_database(f"the resource {path} is not an object with a `host` and a `dbname`")
    if isinstance(resource, str) and resource.startswith("datatable://"):
        raise unsupported("a data table (`datatable://`)")
    if isinstance(resource, str) and resource.startswith("$res:"):
        raise _bad_database(
            "the argument `database` is a reference in data, such as a row or a model's call, and those are not "
            "resolved; name the resource in the step with `-- database f/folder/name`"
        )
    raise _bad_database(
        f"the argument `database` {'is missing' if resource is None else 'is not an object'}; pass a postgresql "
        "resource as `$res:f/folder/name`, or name one in the step with `-- database f/folder/name`"
    )


def _settings(resource: dict[str, Any]) -> dict[str, str]:
    """In libpq's keywords."""
    fields = _DEFAULTS | {name: resource[name] for name in _FIELD_TYPES if resource.get(name) not in (None, "")}
    for name, expected in _FIELD_TYPES.items():
        if type(fields.get(name)) is not expected:
            raise _bad_database(f"the database's `{name}` must be {'text' if expected is str else 'an integer'}")
    settings = {name: str(value) for name, value in fields.items()}
    if settings["sslmode"] not in _USES_TLS:
        raise _bad_database(f"the database's `sslmode` must be one of {', '.join(_USES_TLS)}")
    if resource.get("use_iam_auth"):
        raise unsupported("a database with `use_iam_auth`")
    if uses_tls := _USES_TLS[settings["sslmode"]]:
        verifies, has_authority = not resource.get("accept_invalid_certs"), bool(resource.get("root_certificate_pem"))
        tls.review(verifies=verifies, custom_authority=has_authority, client_certificate=False)
    return settings | {
        "host": settings["host"].removeprefix("[").removesuffix("]"),
        "sslmode": "verify-full" if uses_tls else "disable",
        "client_encoding": "UTF8",
        "connect_timeout": _CONNECT_SECONDS,
    }


def has_style(connection: Connection, setting: str) -> bool:
    return connection.parameters.get(setting, STYLES[setting]).partition(",")[0] == STYLES[setting]


def open_database(path: str | None, argument: object) -> Connection:
    """The resource at `path`, or else the one that was passed."""
    settings = _settings(_resource(path, argument))
    try:
        connection = connect(settings, environment={})
        for setting, style in STYLES.items():
            if not has_style(connection, setting):
                connection.query(f"SET {setting} = {style}".encode())
    except (ConnectionFailure, ServerError) as error:
        # Python's frames mean nothing to the step's author. A refusal still keeps its kind, as the context.
        raise PostgresError(str(error)) from None
    connection.on_notice = lambda report: print(report.text(), end="")
    return connection
