"""Runs snippets through real SQLAlchemy on a server, and compares their rows with those of SQL text.

Reads {"url", "module": class definitions, "trials": [{"code", "queries", "ordered", "strict"}]} from standard input.
Writes a list of {"refused", "failed", "differs"}: SQLAlchemy's error, the SQL's error, and both results where they differ.
The code is executed, so it must be trusted.
"""

import json
import math
import os
import sys
import warnings
from decimal import Decimal
from typing import Any

from oracle import load
from sqlalchemy import Connection, create_engine, make_url

DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql"}
Rows = list[tuple[Any, ...]]


def is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Decimal)


def same_cell(left: Any, right: Any, *, strict: bool) -> bool:
    if is_number(left) and is_number(right) and not strict:
        return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-9)
    return bool(left == right) and isinstance(left, float) == isinstance(right, float)


def same_rows(left: Rows, right: Rows, trial: dict[str, Any]) -> bool:
    if not trial["ordered"]:
        left, right = (
            sorted(rows, key=lambda row: [f"{float(c):.6e}" if is_number(c) else str(c) for c in row]) for rows in (left, right)
        )
    return [len(row) for row in left] == [len(row) for row in right] and all(
        same_cell(a, b, strict=trial["strict"])
        for one, other in zip(left, right, strict=True)
        for a, b in zip(one, other, strict=True)
    )


def rows_of_code(connection: Connection, classes: dict[str, Any], trial: dict[str, Any]) -> Rows:
    """Returns the server's cells. Unless the trial is strict, numbers are those that SQLAlchemy makes of them."""
    names = dict(classes)
    exec(trial["code"], names)  # noqa: S102
    statement = getattr(names["stmt"], "statement", names["stmt"])
    rows = [tuple(row) for row in connection.execute(statement).cursor.fetchall()]
    if trial["strict"]:
        return rows
    processed = connection.execute(statement).all()
    return [
        tuple(b if is_number(a) else a for a, b in zip(row, other, strict=True))
        for row, other in zip(rows, processed, strict=True)
    ]


def judge(connection: Connection, classes: dict[str, Any], trial: dict[str, Any]) -> dict[str, str]:
    # Both run in one transaction, and so see one clock.
    try:
        theirs = rows_of_code(connection, classes, trial)
    except Exception as error:  # noqa: BLE001 (any refusal is a verdict)
        return {"refused": f"{type(error).__name__}: {error}"}
    for query in trial["queries"]:
        try:
            cursor = connection.connection.cursor()
            cursor.execute(query)
            ours = [tuple(row) for row in cursor.fetchall()]
        except Exception as error:  # noqa: BLE001
            return {"failed": f"{query}: {error}"}
        if not same_rows(theirs, ours, trial):
            return {"differs": f"SQLAlchemy: {theirs[:8]}\n{query}: {ours[:8]}"}
    return {}


def main() -> None:
    warnings.simplefilter("ignore")
    os.environ["PGTZ"] = "Europe/Berlin"  # In UTC, a zone that is lost would not show.
    request = json.load(sys.stdin)
    classes = load(request["module"])
    url = make_url(request["url"])
    verdicts = []
    with create_engine(url.set(drivername=DRIVERS[url.drivername], query={}), query_cache_size=0).connect() as connection:
        for trial in request["trials"]:
            verdicts.append(judge(connection, classes, trial))
            connection.rollback()
    json.dump(verdicts, sys.stdout)


if __name__ == "__main__":
    main()
