"""Reads connection strings, in both of libpq's forms."""

import re

# Each keyword, with its environment variable.
KEYWORDS = {
    "service": "PGSERVICE",
    "user": "PGUSER",
    "password": "PGPASSWORD",
    "passfile": "PGPASSFILE",
    "channel_binding": "PGCHANNELBINDING",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "dbname": "PGDATABASE",
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "client_encoding": "PGCLIENTENCODING",
    "options": "PGOPTIONS",
    "application_name": "PGAPPNAME",
    "fallback_application_name": None,
    "keepalives": None,
    "keepalives_idle": None,
    "keepalives_interval": None,
    "keepalives_count": None,
    "tcp_user_timeout": None,
    "sslmode": "PGSSLMODE",
    "sslnegotiation": "PGSSLNEGOTIATION",
    "sslcompression": "PGSSLCOMPRESSION",
    "sslcert": "PGSSLCERT",
    "sslkey": "PGSSLKEY",
    "sslcertmode": "PGSSLCERTMODE",
    "sslpassword": None,
    "sslrootcert": "PGSSLROOTCERT",
    "sslcrl": "PGSSLCRL",
    "sslcrldir": "PGSSLCRLDIR",
    "sslsni": "PGSSLSNI",
    "requirepeer": "PGREQUIREPEER",
    "require_auth": "PGREQUIREAUTH",
    "ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION",
    "ssl_max_protocol_version": "PGSSLMAXPROTOCOLVERSION",
    "gssencmode": "PGGSSENCMODE",
    "krbsrvname": "PGKRBSRVNAME",
    "gsslib": "PGGSSLIB",
    "gssdelegation": "PGGSSDELEGATION",
    "replication": None,
    "target_session_attrs": "PGTARGETSESSIONATTRS",
    "load_balance_hosts": "PGLOADBALANCEHOSTS",
}

_PAIR = re.compile(
    r"\s*([^\s=]*)\s*(?:(=)\s*(?:'((?:[^'\\]|\\.)*+)(')?|((?:[^\s\\]|\\.?)*+)))?\s*", re.DOTALL | re.ASCII
)
_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)
_URI = re.compile(r"postgres(?:ql)?://(?:([^@/]*)@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(?:\[([^\]]+)\]|([^:\[]*))(?::(.*))?", re.DOTALL)
_PERCENT = re.compile(rb"%([0-9a-fA-F]{2})?")


def parse_conninfo(text: str) -> dict[str, str]:
    """The settings that `text` gives. Raises `ValueError` if it is malformed."""
    if "\0" in text:
        raise ValueError("a connection string cannot contain NUL characters")
    uri = _URI.fullmatch(text)
    return _from_uri(*uri.groups("")) if uri else _from_pairs(text)


def _from_pairs(text: str) -> dict[str, str]:
    settings = {}
    for keyword, equals, quoted, closing_quote, bare in (pair.groups() for pair in _PAIR.finditer(text)):
        if not equals:
            if keyword:
                raise ValueError(f'missing "=" after "{keyword}" in connection info string')
            continue
        if quoted is not None and not closing_quote:
            raise ValueError("unterminated quoted string in connection info string")
        if keyword not in KEYWORDS:
            raise ValueError(f'invalid connection option "{keyword}"')
        value = bare if quoted is None else quoted
        settings[keyword] = _ESCAPE.sub(lambda escape: escape[1], value) if "\\" in value else value
    return settings


def _from_uri(credentials: str, servers: str, dbname: str, query: str) -> dict[str, str]:
    user, _, password = credentials.partition(":")
    hosts, ports = [], []
    for server in servers.split(","):
        parts = _HOST_AND_PORT.fullmatch(server)
        if parts is None:
            raise ValueError(f'invalid IPv6 host address in URI: "{server}"')
        hosts.append(parts[1] or parts[2])
        ports.append(parts[3] or "")
    given = {"user": user, "password": password, "host": ",".join(hosts), "port": ",".join(ports), "dbname": dbname}
    settings = {keyword: _unquoted(keyword, value) for keyword, value in given.items() if value}
    for parameter in filter(None, query.split("&")):
        name, equals, value = parameter.partition("=")
        if not equals or "=" in value:
            fault = "extra" if equals else "missing"
            raise ValueError(f'{fault} key/value separator "=" in URI query parameter: "{name}"')
        keyword = _unquoted("query", name)
        if (keyword, value) == ("ssl", "true"):
            keyword, value = "sslmode", "require"
        if keyword not in KEYWORDS:
            raise ValueError(f'invalid URI query parameter: "{keyword}"')
        settings[keyword] = _unquoted(keyword, value)
    return settings


def _unquoted(keyword: str, text: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        if escape[1] in (None, b"00"):
            raise ValueError(f"invalid percent-encoded token in the URI's {keyword}")
        return bytes([int(escape[1], 16)])

    return _PERCENT.sub(byte, text.encode()).decode(errors="surrogateescape") if "%" in text else text
