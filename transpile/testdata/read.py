"""Reads [dialect, SQL] pairs with sqlglot, and answers for each with its complaint, or the SQL as SQLite's."""

import json
import sys

import sqlglot
from sqlglot.errors import SqlglotError


def read(dialect: str, sql: str) -> dict[str, str]:
    try:
        return {"sqlite": sqlglot.parse_one(sql, dialect=dialect).sql("sqlite", unsupported_level=sqlglot.ErrorLevel.IGNORE)}
    except SqlglotError as error:
        return {"error": str(error)}


json.dump([read(dialect, sql) for dialect, sql in json.load(sys.stdin)], sys.stdout)
