"""What steps do with psycopg 3. It passes with the real driver too."""

import asyncio
import datetime as dt
from decimal import Decimal

import psycopg
from psycopg import errors, sql
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb


def raised(kind, action, *arguments):
    try:
        action(*arguments)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def values_come_back_as_they_went(connection):
    values = (True, -(2**62), 1.5, Decimal("-1.50"), b"\0\xff", [1, None], dt.datetime(2024, 1, 1, tzinfo=dt.UTC))
    query = "select " + ", ".join(["%s"] * len(values))
    # From the sixth time on, the statement is prepared.
    for binary in [False, True] * 4:
        assert connection.execute(query, values, binary=binary).fetchall() == [values]
    row = connection.cursor(row_factory=dict_row).execute("select %s as a, %s as b", [Jsonb({"k": 1}), "é'"]).fetchone()
    assert row == {"a": {"k": 1}, "b": "é'"}


def a_savepoint_undoes_its_part(connection):
    connection.execute("create temp table once (id int unique)")
    with connection.transaction():
        connection.execute("insert into once values (1)")
        with connection.transaction():
            connection.execute("insert into once values (2)")
            raise psycopg.Rollback
    assert connection.execute("select * from once").fetchall() == [(1,)]
    error = raised(errors.UniqueViolation, connection.execute, "insert into once values (1)")
    assert (error.sqlstate, error.diag.table_name) == ("23505", "once")


def a_pipeline_recovers_from_an_error(connection):
    connection.execute("create temp table piped (id int unique)")
    cursor = connection.cursor()
    cursor.executemany("insert into piped values (%s)", [[number] for number in range(200)])
    assert cursor.rowcount == 200
    raised(errors.UniqueViolation, cursor.executemany, "insert into piped values (%s)", [[200], [0], [201]])
    with connection.pipeline():
        answers = [connection.execute(f"select {function}(id) from piped") for function in ("count", "max")]
    assert [answer.fetchone() for answer in answers] == [(200,), (199,)]


def copy_goes_both_ways(connection):
    connection.execute("create temp table copied (id int, line text)")
    rows = [(number, "\t\\é" * 100) for number in range(1000)]
    with connection.cursor().copy("copy copied from stdin") as copy:
        for row in rows:
            copy.write_row(row)
    with connection.cursor().copy("copy copied to stdout (format binary)") as copy:
        copy.set_types(["int4", "text"])
        assert list(copy.rows()) == rows


def results_are_streamed(connection):
    for size in (1, 4):
        assert list(connection.cursor().stream("select generate_series(1, 9)", size=size)) == [
            (n,) for n in range(1, 10)
        ]
    raised(ValueError, next, connection.cursor().stream("select 1", size=0))
    with connection.transaction(), connection.cursor("numbers") as named:
        assert named.execute("select generate_series(1, 3)").fetchmany(2) == [(1,), (2,)]


def notices_and_notifications_arrive(connection):
    notices = []
    connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    connection.execute("do $$ begin raise notice 'hello'; end $$")
    connection.execute(sql.SQL("listen news; notify news, {}").format("it's new"))
    assert (notices, [note.payload for note in connection.notifies(stop_after=1)]) == (["hello"], ["it's new"])


async def tasks_overlap_and_can_be_cancelled(dsn):
    holder = await psycopg.AsyncConnection.connect(dsn, autocommit=True)
    waiter = await psycopg.AsyncConnection.connect(dsn, autocommit=True)
    await holder.execute("select pg_advisory_lock(1), pg_advisory_lock(2)")

    async def wait_for_lock(key):
        task = asyncio.create_task(waiter.execute("select pg_advisory_lock(%s)", [key]))
        while not await (await holder.execute("select 1 from pg_locks where not granted")).fetchall():
            pass
        return task

    waiting = await wait_for_lock(1)
    await holder.execute("select pg_advisory_unlock(1)")
    await waiting
    waiting = await wait_for_lock(2)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert await (await waiter.execute("select 7")).fetchone() == (7,)
    await holder.close()
    await waiter.close()


CHECKS = [
    values_come_back_as_they_went,
    a_savepoint_undoes_its_part,
    a_pipeline_recovers_from_an_error,
    copy_goes_both_ways,
    results_are_streamed,
    notices_and_notifications_arrive,
]


def main(dsn):
    with psycopg.connect(dsn, autocommit=True) as connection:
        for check in CHECKS:
            check(connection)
    asyncio.run(tasks_overlap_and_can_be_cancelled(dsn))
    return len(CHECKS) + 1
