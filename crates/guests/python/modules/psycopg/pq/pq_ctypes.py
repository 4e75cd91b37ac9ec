"""Takes the place of psycopg's binding to libpq. The rest of the package is the user's own."""

from _stepbox.postgres.connection import LIBPQ_VERSION
from _stepbox.psycopg.cancel import PGcancel, PGcancelConn
from _stepbox.psycopg.connection import PGconn
from _stepbox.psycopg.conninfo import Conninfo
from _stepbox.psycopg.escaping import Escaping
from _stepbox.psycopg.result import PGresult

__all__ = ["Conninfo", "Escaping", "PGcancel", "PGcancelConn", "PGconn", "PGresult", "version"]
__impl__ = "python"
__build_version__ = LIBPQ_VERSION


def version() -> int:
    return LIBPQ_VERSION
