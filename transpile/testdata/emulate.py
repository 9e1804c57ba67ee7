"""Runs SQL written for SQL Server or Oracle on SQLite, for want of those servers.

Reads [dialect, SQL] pairs, and answers each with an error or with a query of constants that gives its rows.
sqlglot reads the syntax. Functions, casts and operators are written here from the vendors' manuals.
Two known differences are not modelled: SQL Server ignores trailing spaces in a comparison,
and Oracle stores and returns NULL for empty text. An empty constant is NULL here too.
"""

import json
import math
import operator
import random
import re
import sqlite3
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

from sqlglot import Dialect, exp, parse_one
from sqlglot.errors import SqlglotError

Function = Callable[..., Any]


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


def shift(text: str, unit: str, count: float) -> str:
    start = moment(text)
    if unit != "MONTH":
        return str(start + timedelta(**{unit.lower() + "s": count}))
    years, month = divmod(start.month - 1 + int(count), 12)
    return str(start.replace(year=start.year + years, month=month + 1))


def format_moment(text: str, pattern: str, codes: str) -> str:
    fields = dict(zip(codes.split(), ("%Y", "%m", "%d", "%H", "%M", "%S"), strict=True))

    def write(part: re.Match[str]) -> str:
        return part[1] or part[2] or moment(text).strftime(fields[part[0]])

    return re.sub(r'\\(.)|"([^"]+)"|' + "|".join(fields), write, pattern)


def round_number(number: float, digits: int = 0, truncate: int = 0) -> float:
    if truncate:
        return type(number)(math.trunc(number))
    return type(number)(Decimal(str(number)).quantize(Decimal(10) ** -digits, ROUND_HALF_UP))


def cast(value: Any, to: str) -> Any:
    if to in {"INT", "BIGINT", "DECIMAL(19)"}:
        return int(value or 0)
    if to.startswith(("FLOAT", "DOUBLE", "DECIMAL")):
        return float(value or 0)
    if to == "DATE":
        return str(moment(value).date())
    if to.startswith(("DATETIME", "TIMESTAMP")):
        return str(moment(value))
    return str(value)


def try_cast(value: Any, to: str) -> Any:
    try:
        return cast(value, to)
    except ValueError:
        return None


def like_pattern(pattern: str, escape: str = "") -> str:
    """SQL Server's patterns, in which brackets hold a set."""
    parts = re.findall((re.escape(escape) + ".|" if escape else "") + r"\[.[^]]*]|.", pattern)
    wild = {"%": ".*", "_": "."}
    return "".join(wild.get(part) or (part.replace("[[", r"[\[") if part[0] == "[" else re.escape(part[-1])) for part in parts)


def first_match(pattern: str, text: str) -> int:
    found = re.search(like_pattern(pattern.strip("%")), text)
    return found.start() + 1 if found else 0


def substring(text: str, start: int, length: int) -> str:
    if length < 0:
        raise ValueError("a negative length")
    return text[max(start - 1, 0) : max(start - 1 + length, 0)]


def oracle_substring(text: str, start: int, length: int = 4000) -> str:
    return text[(start or 1) - (start >= 0) :][: max(length, 0)]


def oracle_text(value: Any, pattern: str = "") -> str:
    if pattern.startswith("FM"):
        return f"{value:.{len(pattern.split('.')[1])}f}".rstrip("0")
    return format_moment(value, pattern, "YYYY MM DD HH24 MI SS") if pattern else str(value)


def oracle_add(left: Any, right: Any) -> Any:
    return shift(left, *json.loads(right)) if isinstance(left, str) else left + right


def oracle_subtract(left: Any, right: Any) -> Any:
    return (moment(left) - moment(right)) / timedelta(days=1) if isinstance(left, str) else left - right


def strict(function: Function) -> Function:
    return lambda *arguments: None if None in arguments else function(*arguments)


def now() -> str:
    return str(datetime.now(UTC).replace(tzinfo=None))


# Each gives NULL if an argument is NULL.
STRICT: dict[str, dict[str, Function]] = {
    "tsql": {
        "add": operator.add,
        "subtract": operator.sub,
        "divide": lambda a, b: int(a / b) if isinstance(a + b, int) else a / b,
        "cast": cast,
        "log": math.log,
        "atn2": math.atan2,
        "newid": random.random,
        "checksum": hash,
        "len": lambda text: len(text.rstrip(" ")),
        "left": lambda text, count: substring(text, 1, count),
        "substring": substring,
        "charindex": lambda part, text: text.find(part) + 1,
        "patindex": first_match,
        "like": lambda pattern, text, escape="": bool(re.fullmatch(like_pattern(pattern, escape), text)),
        "convert": lambda _to, digits, _style: bytes.fromhex(digits),
        "format": lambda value, pattern, _: (
            f"{value:.15G}" if pattern == "G15" else format_moment(value, pattern, "yyyy MM dd HH mm ss")
        ),
        "sysutcdatetime": now,
        "dateadd": lambda unit, count, text: shift(text, unit, int(count)),
        "datediff_big": lambda unit, start, end: (moment(end) - moment(start)) // timedelta(**{unit.lower() + "s": 1}),
    },
    "oracle": {
        "add": oracle_add,
        "subtract": oracle_subtract,
        "divide": operator.truediv,
        "cast": lambda value, to: cast(value, "TIMESTAMP" if to == "DATE" else to),  # whose dates have a time
        "trunc": lambda value: cast(value, "DATE") if isinstance(value, str) else math.trunc(value),
        "mod": lambda a, b: type(a)(math.fmod(a, b)) if b else a,
        "bitand": operator.and_,
        "value": random.random,
        "substr": oracle_substring,
        "regexp_like": lambda text, pattern, _: bool(re.search(pattern, text)),
        "regexp_substr": lambda text, pattern: found[0] if (found := re.search(pattern, text)) else None,
        "hextoraw": bytes.fromhex,
        "to_char": oracle_text,
        "to_timestamp": lambda text, _: str(moment(text)),
        "systimestamp": now,
        "sys_extract_utc": str,
        "numtodsinterval": lambda count, unit: json.dumps([unit, count]),
        "numtoyminterval": lambda count, unit: json.dumps([unit, count]),
    },
    "both": {
        "try_cast": try_cast,
        "round": round_number,
        "lower": str.lower,
        "upper": str.upper,
        "translate": lambda text, old, new: text.translate(str.maketrans(old, new)),
        "year": lambda text: moment(text).year,
        "month": lambda text: moment(text).month,
        "day": lambda text: moment(text).day,
    },
}

# These see their NULLs.
LENIENT: dict[str, dict[str, Function]] = {
    "tsql": {
        "greatest": lambda *values: max((value for value in values if value is not None), default=None),
        "least": lambda *values: min((value for value in values if value is not None), default=None),
    },
    "oracle": {
        "greatest": strict(max),
        "least": strict(min),
        "join": lambda left, right: (left or "") + (right or "") or None,
        "replace": lambda text, old, new: text and text.replace(old, new or ""),
    },
}


class Concatenation:
    """STRING_AGG and LISTAGG. After the separator come the sort keys, each with its direction and place of NULL."""

    def __init__(self) -> None:
        self.rows: list[tuple[Any, ...]] = []

    def step(self, *row: Any) -> None:
        if row[0] is not None:
            self.rows.append(row)

    def finalize(self) -> Any:
        if not self.rows:
            return None
        for at in reversed(range(2, len(self.rows[0]), 3)):
            descending, nulls_first = self.rows[0][at + 1 : at + 3]
            nulls = [row for row in self.rows if row[at] is None]
            others = sorted((row for row in self.rows if row[at] is not None), key=operator.itemgetter(at), reverse=descending)
            self.rows = nulls + others if nulls_first else others + nulls
        return self.rows[0][1].join(row[0] for row in self.rows)


def connect(dialect: str) -> sqlite3.Connection:
    """Opens the test database as a migration leaves it: one type to a column, no affinity and no collation."""
    source, copy = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
    source.executescript(Path(__file__).with_name("database.sql").read_text())
    for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        cursor = source.execute(f"SELECT * FROM {table}")
        columns = []
        for cells in zip(*cursor, strict=True):
            kind = next(kind for kind in (str, float, int) if any(isinstance(cell, kind) for cell in cells))
            columns.append(map(strict(kind), cells))
        copy.execute(f"CREATE TABLE {table} ({', '.join(f'[{column[0]}]' for column in cursor.description)})")
        copy.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", zip(*columns, strict=True))
    if dialect == "oracle":
        copy.executescript("CREATE TABLE dual AS SELECT 'X' AS dummy; PRAGMA case_sensitive_like = ON")
    for name, function in (STRICT["both"] | STRICT[dialect]).items():
        copy.create_function(name, -1, strict(function))
    for name, function in LENIENT[dialect].items():
        copy.create_function(name, -1, function)
    copy.create_aggregate("concatenation", -1, Concatenation)
    return copy


def call(name: str, *arguments: Any) -> Any:
    return exp.Anonymous(this=exp.to_identifier(name, quoted=True), expressions=[exp.convert(argument) for argument in arguments])


OPERATORS: dict[type, str] = {exp.Add: "add", exp.Sub: "subtract", exp.Div: "divide", exp.DPipe: "join"}


def rewrite(node: Any, dialect: str) -> Any:
    """Returns what stands for a node, whose children have been rewritten, in SQLite."""
    match node:
        case _ if type(node) in OPERATORS:
            return call(OPERATORS[type(node)], node.this, node.expression)
        case exp.Cast():
            return call("try_cast" if isinstance(node, exp.TryCast) else "cast", node.this, node.to.sql())
        case exp.Extract():
            return call(node.name, node.expression)
        case exp.National():
            return exp.convert(node.name)
        case exp.Literal() if dialect == "oracle" and not node.name:
            return exp.null()
        case exp.Collate():
            return node.this
        case exp.Dot():  # DBMS_RANDOM.VALUE()
            return node.expression
        case exp.WithinGroup():
            keys = [(key.this, bool(key.args.get("desc")), key.args["nulls_first"]) for key in node.expression.expressions]
            return call("concatenation", *node.this.expressions, *(part for key in keys for part in key))
        case exp.Anonymous(name="DATEADD" | "DATEDIFF_BIG" | "CONVERT"):
            return call(node.name, node.expressions[0].name, *node.expressions[1:])
        case exp.Anonymous():
            return call(node.name, *node.expressions)
    return node


def translate(dialect: str, sql: str) -> str:
    parse_one(sql, dialect=dialect)  # as sqlglot reads it, with each function's own arguments
    reader = Dialect.get_or_raise(dialect)
    parser: Any = reader.parser_class
    # Its own reading of functions would change formats and arguments on the way.
    special = {name: parser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST", "EXTRACT")}
    plain = type("Plain", (parser,), {"FUNCTIONS": {}, "FUNCTION_PARSERS": special})
    tree = plain(dialect=reader).parse(reader.tokenize(sql), sql)[0]
    for node in reversed(list(tree.bfs())):
        node.replace(rewrite(node, dialect))
    return str(tree.sql("sqlite"))


def run(dialect: str, sql: str) -> dict[str, str]:
    database = connect(dialect)
    try:
        cursor = database.execute(translate(dialect, sql))
        rows = cursor.fetchall()
    except (SqlglotError, sqlite3.Error) as error:
        return {"error": str(error)}
    if not rows:
        return {"rows": f"SELECT {', '.join('0' * len(cursor.description))} WHERE 0"}
    literals = [", ".join(database.execute("SELECT quote(?)", [cell]).fetchone()[0] for cell in row) for row in rows]
    return {"rows": f"VALUES ({'), ('.join(literals)})"}


json.dump([run(dialect, sql) for dialect, sql in json.load(sys.stdin)], sys.stdout)
