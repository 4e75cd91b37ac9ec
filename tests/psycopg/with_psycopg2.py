"""What steps do with psycopg2. It passes with the real driver too."""

import datetime as dt
import io
import select
import uuid
from decimal import Decimal

import psycopg2
import psycopg2.pool
from psycopg2 import errors, extras, sql


def raised(kind, action, *arguments):
    try:
        action(*arguments)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def values_come_back_as_they_went(cursor, _dsn):
    extras.register_uuid()
    zone = dt.timezone(dt.timedelta(hours=5, minutes=30))
    values = (
        None,
        True,
        -(2**62),
        Decimal("-1.50"),
        "é'\\☃",
        [[1, None], [3, 4]],
        ["a,b", "NULL", ""],
        uuid.UUID(int=7),
    )
    values += (dt.date(2024, 2, 29), dt.time(1, 2, 3, 4), dt.datetime(2024, 1, 1, tzinfo=zone), dt.timedelta(-1, 2, 3))
    cursor.execute("select " + ", ".join(["%s"] * len(values)), values)
    assert cursor.fetchall() == [values]
    cursor.execute(
        "select %(json)s::jsonb, %(data)s, 1.5::float8", {"json": extras.Json({"a": [1]}), "data": b"\0\xff"}
    )
    document, data, number = cursor.fetchone()
    assert (document, bytes(data), number) == ({"a": [1]}, b"\0\xff", 1.5)


def rows_of_every_length_are_read(cursor, _dsn):
    cursor.execute("select n, repeat('x', n), nullif(n % 2, 0) from generate_series(0, 1000) n")
    assert cursor.fetchall() == [(n, "x" * n, n % 2 or None) for n in range(1001)]
    cursor.execute("select %s || 'y'", ("x" * 3_000_000,))
    assert cursor.fetchone() == ("x" * 3_000_000 + "y",)


def helpers_write_and_read_rows(cursor, _dsn):
    table = sql.Identifier('odd "name"')
    cursor.execute(sql.SQL("create temp table {} (id int primary key, name text)").format(table))
    insert = sql.SQL("insert into {} values %s returning id").format(table)
    assert extras.execute_values(cursor, insert, [(1, "a"), (2, "50%")], fetch=True) == [(1,), (2,)]
    with cursor.connection.cursor(cursor_factory=extras.RealDictCursor) as by_name:
        by_name.execute(sql.SQL("select * from {} where id in %s").format(table), [(2, 3)])
        assert by_name.fetchall() == [{"id": 2, "name": "50%"}]


def errors_have_their_class_and_fields(cursor, _dsn):
    cursor.execute("create temp table once (id int constraint only_once unique); insert into once values (1)")
    error = raised(errors.UniqueViolation, cursor.execute, "insert into once values (1)")
    assert isinstance(error, psycopg2.IntegrityError)
    assert (error.pgcode, error.diag.constraint_name) == ("23505", "only_once")
    raised(errors.InFailedSqlTransaction, cursor.execute, "select 1")
    cursor.connection.rollback()
    error = raised(errors.UndefinedColumn, cursor.execute, "select 1,\n  nope")
    assert str(error) == 'column "nope" does not exist\nLINE 2:   nope\n          ^\n'


def only_a_commit_keeps_a_change(cursor, dsn):
    cursor.execute("create table kept (id int)")
    cursor.connection.commit()
    for number, end in enumerate(["commit", "rollback", "close"]):
        other = psycopg2.connect(dsn)
        other.cursor().execute("insert into kept values (%s)", [number])
        getattr(other, end)()
    cursor.execute("select * from kept; ")
    assert cursor.fetchall() == [(0,)]
    cursor.execute("drop table kept")
    cursor.connection.commit()


def a_named_cursor_fetches_in_parts(cursor, _dsn):
    with cursor.connection.cursor("numbers") as named:
        named.itersize = 7
        named.execute("select generate_series(1, %s)", [20])
        assert named.fetchmany(2) == [(1,), (2,)]
        assert [number for (number,) in named] == list(range(3, 21))


def copy_goes_both_ways_amid_notices(cursor, _dsn):
    cursor.execute("""
        create temp table copied (line text);
        create function pg_temp.tell() returns trigger language plpgsql
            as $$ begin raise notice '%', new.line; return new; end $$;
        create trigger tell before insert on copied for each row execute function pg_temp.tell()
    """)
    # More than the sockets hold, so the client must read while it writes.
    text = ("é" * 10_000 + "\n") * 600
    cursor.copy_from(io.StringIO(text), "copied")
    cursor.execute("select count(*) from copied")
    assert (cursor.fetchone(), len(cursor.connection.notices)) == ((600,), 50)
    cursor.copy_expert("copy copied to stdout", copy := io.StringIO())
    assert copy.getvalue() == text


def notifications_arrive(cursor, dsn):
    listener = cursor.connection
    cursor.execute("listen news")
    listener.commit()
    with psycopg2.connect(dsn) as other:
        other.cursor().execute("notify news, 'hello'")
    while not listener.notifies:
        select.select([listener], [], [])
        listener.poll()
    assert (listener.notifies[0].channel, listener.notifies[0].payload) == ("news", "hello")


def a_pool_drops_a_lost_connection(_cursor, dsn):
    pool = psycopg2.pool.ThreadedConnectionPool(1, 2, dsn)
    lost = pool.getconn()
    raised(psycopg2.OperationalError, lost.cursor().execute, "select pg_terminate_backend(pg_backend_pid())")
    assert lost.closed == 2
    pool.putconn(lost)
    assert not pool.getconn().closed
    pool.closeall()


def dropped_connections_are_closed(_cursor, dsn):
    for _ in range(70):
        psycopg2.connect(dsn, sslmode="disable").cursor().execute("select 1")


CHECKS = [
    values_come_back_as_they_went,
    rows_of_every_length_are_read,
    helpers_write_and_read_rows,
    errors_have_their_class_and_fields,
    only_a_commit_keeps_a_change,
    a_named_cursor_fetches_in_parts,
    copy_goes_both_ways_amid_notices,
    notifications_arrive,
    a_pool_drops_a_lost_connection,
    dropped_connections_are_closed,
]


def main(dsn):
    connection = psycopg2.connect(dsn)
    for check in CHECKS:
        check(connection.cursor(), dsn)
        connection.rollback()
    return len(CHECKS)
