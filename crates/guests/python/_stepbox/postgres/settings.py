"""Completes and checks the settings of a connection."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from _stepbox import tls
from _stepbox.errors import unsupported
from _stepbox.postgres.conninfo import KEYWORDS
from _stepbox.postgres.errors import ConnectionFailure

DEFAULTS = {
    "port": "5432",
    "sslmode": "prefer",
    "sslnegotiation": "postgres",
    "channel_binding": "prefer",
    "gssencmode": "disable",
    "target_session_attrs": "any",
    "load_balance_hosts": "disable",
}
_CHOICES = {
    "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
    "sslnegotiation": ("postgres", "direct"),
    "sslcertmode": ("disable", "allow", "require"),
    "ssl_min_protocol_version": ("tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"),
    "channel_binding": ("disable", "prefer", "require"),
    "gssencmode": ("disable", "prefer", "require"),
    "target_session_attrs": ("any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
    "load_balance_hosts": ("disable", "random"),
}
# Each of these with any value, or with the one that is given here.
_REFUSED = {
    "service": None,
    "replication": None,
    "sslcert": None,
    "sslkey": None,
    "sslcrl": None,
    "sslcrldir": None,
    "sslcertmode": "require",
    "sslnegotiation": "direct",
    "gssencmode": "require",
}
_IGNORED = (
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "passfile",
    "ssl_max_protocol_version",
    "sslsni",
    "tcp_user_timeout",
)
# Variables of the environment that set a parameter of the session.
_SESSION_VARIABLES = {"PGDATESTYLE": "datestyle", "PGTZ": "timezone", "PGGEQO": "geqo"}


class Server(NamedTuple):
    # The name that its certificate must have.
    host: str
    # What is dialled.
    address: str
    port: int


def completed(given: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """`given`, laid over the environment's variables and the defaults. An empty value stands for the default."""
    variables = {name: environment[name] for name in environment if name.startswith("PG")}
    inherited = {keyword: variables[name] for keyword, name in KEYWORDS.items() if name in variables}
    settings = DEFAULTS | {keyword: value for keyword, value in {**inherited, **given}.items() if value}
    if "user" not in settings:
        import getpass

        settings["user"] = getpass.getuser()
    settings.setdefault("dbname", settings["user"])
    if settings.get("sslrootcert") == "system" and settings["sslmode"] == "prefer":
        settings["sslmode"] = "verify-full"
    _review(settings)
    return settings | {name: variables[key] for key, name in _SESSION_VARIABLES.items() if key in variables}


def _review(settings: dict[str, str]) -> None:
    for keyword, value in settings.items():
        if keyword not in KEYWORDS:
            raise ConnectionFailure(f'invalid connection option "{keyword}"')
        if "\0" in value:
            raise ConnectionFailure(f'the connection option "{keyword}" cannot contain NUL characters')
        choice = value.lower() if keyword == "ssl_min_protocol_version" else value
        if keyword in _CHOICES and choice not in _CHOICES[keyword]:
            raise ConnectionFailure(f'invalid {keyword} value: "{value}"')
        if keyword in _REFUSED and _REFUSED[keyword] in (None, value):
            shown = f"{keyword}={value}" if _REFUSED[keyword] else keyword
            raise refusal(f"the PostgreSQL connection option {shown}")
        if keyword in _IGNORED:
            tls.warn_once(f"the PostgreSQL connection option {keyword} has no effect in stepbox")


def refusal(what: str) -> ConnectionFailure:
    cause = unsupported(what)
    failure = ConnectionFailure(str(cause))
    failure.__cause__ = cause
    return failure


def timeout_of(settings: dict[str, str]) -> int | None:
    """The seconds that each server has to complete a login."""
    seconds = _integer("connect_timeout", settings.get("connect_timeout", "0"))
    return seconds if seconds > 0 else None


def _integer(keyword: str, value: str) -> int:
    try:
        return int(value)
    except ValueError:
        raise ConnectionFailure(f'invalid integer value "{value}" for connection option "{keyword}"') from None


def servers_of(settings: dict[str, str]) -> list[Server]:
    """The servers to try, in order."""
    hosts = settings.get("host", settings.get("hostaddr", "")).split(",")
    addresses = settings["hostaddr"].split(",") if "hostaddr" in settings else hosts
    ports = settings["port"].split(",")
    if len(ports) == 1:
        ports *= len(hosts)
    if len(addresses) != len(hosts):
        raise ConnectionFailure(f"could not match {len(hosts)} host names to {len(addresses)} hostaddr values")
    if len(ports) != len(hosts):
        raise ConnectionFailure(f"could not match {len(ports)} port numbers to {len(hosts)} hosts")
    servers = [
        Server(host or address, address or host, _integer("port", port or DEFAULTS["port"]))
        for host, address, port in zip(hosts, addresses, ports, strict=True)
    ]
    for server in servers:
        if not 0 < server.port < 65536:
            raise ConnectionFailure(f'invalid port number: "{server.port}"')
        if not server.address or server.address.startswith(("/", "@")):
            raise refusal("a Unix socket, which PostgreSQL uses where `host` is missing or a path,")
    if settings["load_balance_hosts"] == "random":
        servers.sort(key=lambda _: os.urandom(4))
    return servers


def startup_parameters(settings: dict[str, str]) -> dict[str, str]:
    parameters = {
        "user": settings["user"],
        "database": settings["dbname"],
        "application_name": settings.get("application_name") or settings.get("fallback_application_name"),
        "options": settings.get("options"),
        "client_encoding": "UTF8" if settings.get("client_encoding") == "auto" else settings.get("client_encoding"),
        **{name: settings.get(name) for name in _SESSION_VARIABLES.values()},
    }
    return {name: value for name, value in parameters.items() if value}
