"""Whatever is quoted into a statement must reach the server as just that value."""

import enum
import math
import random
import struct
from decimal import Decimal

import psycopg
import psycopg.sql
import psycopg2
import psycopg2.extras
import psycopg2.sql
from psycopg2.extensions import adapt

ROUNDS = 40
PIECES = [
    *"'\"\\%;{},()$? \t\n\r\x01\x1a\x7fEeUu&0x",
    *["''", "\\'", "\\\\", "--", "/*", "*/", "$$", "$1", "%s", "%(a)s", "%%", "NULL", "\\x27", "\\047", "\\u0027"],
    *["'; select 1; --", "\\'; select 1; --", "'\n'", '"; select 1; --'],
]
# Each has characters whose bytes could be taken for something else.
SAFE_ENCODINGS = {
    "UTF8": "é表\u02bc\uff07\U0001f600",
    "LATIN1": "éÿ¿§",
    "WIN1251": "яЯ",
    "EUC_JP": "表ソ",
    "EUC_KR": "가",
}
UNSAFE_ENCODINGS = {"SJIS": "表", "BIG5": "功", "GBK": "縗", "GB18030": "縗", "UHC": "가", "JOHAB": "호"}


class Disguised(int, enum.Enum):
    VALUE = -7

    def __repr__(self):
        return "1; select 1"

    __str__ = __repr__


class Strings:
    def __init__(self, seed, letters):
        self.random = random.Random(seed)
        self.pieces = [*PIECES, *letters * 3]

    def text(self, most=8):
        return "".join(self.random.choices(self.pieces, k=self.random.randint(0, most)))

    def name(self):
        return self.text(3)[:12] or "a"

    def data(self):
        return bytes(self.random.choices(b"\0'\\x\"\xff\xbf\x95027", k=self.random.randint(0, 8)))

    def table(self):
        return [[self.random.choice([None, self.text()]) for _ in range(3)] for _ in range(2)]


def check_psycopg2(cursor, strings):
    text, data, table, name = strings.text(), strings.data(), strings.table(), strings.name()
    for row in table:
        row[0] = strings.text()
    codec = psycopg2.extensions.encodings[cursor.connection.encoding]
    values = [text, data, table, text, (text, "other"), psycopg2.extras.Json({text: text})]
    cursor.execute("select %s, %s, %s, %s in %s, %s::json", values)
    found = list(cursor.fetchone())
    found[1] = bytes(found[1])
    assert found == [text, data, table, True, {text: text}], (text, data, table, found)

    # The server's own bytes show that no fault of reading hides one of writing.
    query = psycopg2.sql.SQL("select convert_to({}, 'UTF8') as {}")
    cursor.execute(query.format(psycopg2.sql.Literal(text), psycopg2.sql.Identifier(name)))
    assert (bytes(cursor.fetchone()[0]), cursor.description[0].name) == (text.encode(), name), (text, name)

    unprepared = adapt(text)
    unprepared.encoding = codec
    cursor.execute(b"select %b, %b" % (unprepared.getquoted(), adapt(data).getquoted()))
    assert [(found, bytes(found_data)) for found, found_data in cursor] == [(text, data)], (text, data)


def check_psycopg(connection, strings):
    text, data, table, name = strings.text(), strings.data(), strings.table(), strings.name()
    for cursor in (psycopg.ClientCursor(connection), connection.cursor()):
        found = cursor.execute("select %s::text, %s::bytea, %s::text[]", [text, data, table]).fetchone()
        assert found == (text, data, table), (text, data, table, found)
    query = psycopg.sql.SQL("select {} as {}, {}").format(text, psycopg.sql.Identifier(name), data)
    # With no context, it is quoted without a connection.
    for composed in (query, query.as_string(None)):
        cursor = connection.execute(composed)
        assert (cursor.fetchone(), cursor.description[0].name) == ((text, data), name), (text, data, name)


def check_numbers(cursor, generator):
    for _ in range(ROUNDS):
        whole = generator.randint(-(10**30), 10**30) // 10 ** generator.randint(0, 30)
        exact = Decimal(whole).scaleb(generator.randint(-20, 20))
        (real,) = struct.unpack("d", generator.randbytes(8))
        # A negative number after the minus must not start a comment.
        cursor.execute("select 0-%s, 0-%s, (0-%s)::float8, 'end'", [whole, exact, real])
        found = cursor.fetchone()
        assert found == (-whole, exact.copy_negate(), -real, "end") or math.isnan(real), (whole, exact, real, found)
    cursor.execute("select 0-%s, %s, %s, %s", [Disguised.VALUE, math.inf, -math.inf, math.nan])
    assert repr(cursor.fetchone()) == "(7, inf, -inf, nan)"


def is_refused(kind, words, action, *arguments):
    try:
        action(*arguments)
    except kind as error:
        return words in str(error)
    return False


def check_refusals(dsn):
    cursor, connection = psycopg2.connect(dsn).cursor(), psycopg.connect(dsn, autocommit=True)
    assert is_refused(ValueError, "NUL", cursor.execute, "select %s", ["a\0'"])
    assert is_refused(ValueError, "NUL", cursor.execute, psycopg2.sql.Identifier("a\0b"))
    assert is_refused(psycopg2.ProgrammingError, "NUL", cursor.execute, "select 1\0 where false")
    assert is_refused(psycopg.DataError, "NUL", connection.execute, psycopg.sql.Identifier("a\0b"))
    # Half a character must not swallow the quote that follows it.
    broken = psycopg2.extensions.QuotedString(b"\xc0'; select 1; --")
    assert is_refused(psycopg2.DataError, "invalid byte sequence", cursor.execute, "select %s", [broken])
    cursor.connection.rollback()

    for encoding, letter in UNSAFE_ENCODINGS.items():
        cursor.connection.set_client_encoding(encoding)
        connection.execute(f"set client_encoding = {encoding}")
        assert is_refused(psycopg2.NotSupportedError, encoding, cursor.execute, "select %s", [letter + "'"])
        assert is_refused(psycopg.NotSupportedError, encoding, connection.execute, psycopg.sql.Literal(letter))
        assert connection.execute("select %s", [letter + "'"]).fetchone() == (letter + "'",)
    # The driver has not been told of this change.
    cursor.connection.set_client_encoding("UTF8")
    cursor.execute("set client_encoding = SJIS")
    assert is_refused(psycopg2.NotSupportedError, "SJIS", cursor.execute, "select %s", ["ā\\'"])


def main(dsn, seed):
    checked = 0
    for encoding, letters in SAFE_ENCODINGS.items():
        strings = Strings(seed, letters)
        cursor = psycopg2.connect(dsn, client_encoding=encoding).cursor()
        connection = psycopg.connect(dsn, client_encoding=encoding, autocommit=True)
        for setting in ("on", "off"):
            cursor.execute(f"set standard_conforming_strings = {setting}")
            connection.execute(f"set standard_conforming_strings = {setting}")
            for _ in range(ROUNDS):
                check_psycopg2(cursor, strings)
                check_psycopg(connection, strings)
                checked += 1
    check_numbers(cursor, random.Random(seed))
    check_refusals(dsn)
    return checked
