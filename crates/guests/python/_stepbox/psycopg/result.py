"""A result, or a notice."""

from typing import Any

from _stepbox.postgres import Column, Result, Status

_NO_COLUMN = Column(b"", 0, 0, 0, 0, 0, 0)


class PGresult:
    pgresult_ptr = None

    def __init__(self, result: Result) -> None:
        self._result = result
        self._rows = result.rows
        self.status = int(result.status)
        self.ntuples = len(result.rows)
        self.nfields = len(result.columns)
        self.nparams = len(result.parameter_types)
        self.binary_tuples = int(bool(result.columns) and all(column.format for column in result.columns))
        self.command_status: bytes | None = result.tag
        self.command_tuples = result.row_count
        self.oid_value = result.inserted_oid

    def __repr__(self) -> str:
        return f"<psycopg.pq.PGresult [{self._result.status.name}] at {id(self):#x}>"

    def clear(self) -> None:
        self._result = Result(Status.FATAL_ERROR)
        self._rows = []
        self.status = int(Status.FATAL_ERROR)
        self.ntuples = self.nfields = self.nparams = self.binary_tuples = 0
        self.command_status = self.command_tuples = None

    @property
    def error_message(self) -> bytes:
        # Latin-1 hands back each byte as it came.
        return b"" if self._result.report is None else self._result.report.text("latin-1").encode("latin-1")

    def get_error_message(self, encoding: str = "utf-8") -> str:
        if self._result.report is None:
            return "no error details available"
        return self._result.report.text(encoding, with_severity=False).strip()

    def error_field(self, fieldcode: int) -> bytes | None:
        return None if self._result.report is None else self._result.report.fields.get(chr(fieldcode))

    def get_value(self, row_number: int, column_number: int) -> bytes | None:
        return self._rows[row_number][column_number]

    def _column(self, number: int) -> Column:
        return self._result.columns[number] if 0 <= number < self.nfields else _NO_COLUMN

    def fname(self, column_number: int) -> bytes | None:
        return self._column(column_number).name or None

    def ftable(self, column_number: int) -> int:
        return self._column(column_number).table_oid

    def ftablecol(self, column_number: int) -> int:
        return self._column(column_number).table_column

    def fformat(self, column_number: int) -> int:
        return self._column(column_number).format

    def ftype(self, column_number: int) -> int:
        return self._column(column_number).type_oid

    def fmod(self, column_number: int) -> int:
        return self._column(column_number).modifier

    def fsize(self, column_number: int) -> int:
        return self._column(column_number).size

    def param_type(self, param_number: int) -> int:
        return self._result.parameter_types[param_number] if 0 <= param_number < self.nparams else 0

    def set_attributes(self, descriptions: list[Any]) -> None:
        self._result.columns = [
            Column(
                column.name,
                column.tableid,
                column.columnid,
                column.typid,
                column.typlen,
                column.atttypmod,
                column.format,
            )
            for column in descriptions
        ]
        self.nfields = len(descriptions)
