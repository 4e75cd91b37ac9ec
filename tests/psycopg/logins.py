"""Each way to log in, against a server whose pg_hba.conf this rewrites."""

from _stepbox.postgres import ConnectionFailure, connect, parse_conninfo, quoting

# SASLprep drops the soft hyphen, and changes the space and the numeral.
UNUSUAL_PASSWORD = "p\u00adä\u00a0\u2168"
RULES = [
    "host all by_md5 127.0.0.1/32 md5",
    "host all by_cleartext 127.0.0.1/32 password",
    "host all by_trust 127.0.0.1/32 trust",
    "hostssl all only_tls 127.0.0.1/32 trust",
    "hostnossl all only_plain 127.0.0.1/32 trust",
    "host all stepbox,unusual 127.0.0.1/32 scram-sha-256",
]


def set_up(settings):
    admin = connect(settings)
    admin.query(b"create user unusual password %b" % quoting.literal(UNUSUAL_PASSWORD.encode()))
    admin.query(b"set password_encryption = md5")
    for user in (b"by_md5", b"by_cleartext", b"by_trust", b"only_tls", b"only_plain"):
        admin.query(b"create user %b password 'other'" % user)
    [[file]] = admin.query(b"show hba_file")[0].rows
    lines = b",".join(b"(%b)" % quoting.literal(rule.encode()) for rule in RULES)
    admin.query(b"copy (values %b) to %b; select pg_reload_conf()" % (lines, quoting.literal(file)))
    while outcome(settings | {"user": "by_trust"}) != "TLS":
        pass


def outcome(settings):
    try:
        connection = connect(settings)
    except ConnectionFailure as failure:
        return str(failure).partition("failed: ")[2] or str(failure)
    assert connection.query(b"select current_user")[0].rows == [[settings["user"].encode()]]
    connection.close()
    return "TLS" if connection.stream.tls else "plain"


def main(dsn, variations):
    settings = parse_conninfo(dsn)
    set_up(settings)
    assert outcome(settings | {"user": "unusual", "password": UNUSUAL_PASSWORD}) == "TLS"
    return [outcome(settings | parse_conninfo(variation)) for variation in variations]
