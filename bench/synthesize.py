"""Runs `textsql synthesize` on every Spider and BIRD database that has rows in five tables or more.

Usage: python bench/synthesize.py [--like] [--audit] [DB_ID...]

Distinct questions, shapes and columns are counted here, with Python's SQLite, and not taken from the command.
A column is used if SQLite's authorizer reports that a query without a star reads it.
"""

import json
import re
import sqlite3
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from common import BINARY, data, print_table, require, run

COUNT = 2000
QUOTED = re.compile(r"'(?:[^']|'')*'|\"[^\"]*\"|`[^`]*`")
SHAPE = re.compile(
    r"\b(SELECT|DISTINCT|JOIN|WHERE|AND|OR|NOT|IN|LIKE|BETWEEN|GROUP|HAVING|ORDER|LIMIT|UNION|INTERSECT|EXCEPT|COUNT|SUM|AVG|MIN|MAX)\b"
)


def connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"file:{path}?mode=ro&immutable=1", uri=True))


def filled_columns(path: Path) -> set[tuple[str, str]]:
    """Returns the columns of the tables that have rows."""
    with connect(path) as database:
        tables = [
            row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
        ]
        filled = [table for table in tables if database.execute(f'SELECT 1 FROM "{table}" LIMIT 1').fetchone()]
        return {(table, row[1]) for table in filled for row in database.execute(f'PRAGMA table_info("{table}")')}


def used_columns(path: Path, queries: set[str]) -> set[tuple[str, str]]:
    used: set[tuple[str, str]] = set()

    def note(action: int, table: str | None, column: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ and table and column:
            used.add((table, column))
        return sqlite3.SQLITE_OK

    with connect(path) as database:
        database.set_authorizer(note)
        for query in queries:
            if not query.startswith("SELECT *"):
                database.execute("EXPLAIN " + query)
    return used


def measure(path: Path, flags: list[object], audits: bool) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "pairs.jsonl")
        timing = run(BINARY, "synthesize", path, "--count", COUNT, "--out", out, *flags)
        pairs = [json.loads(line) for line in out.read_text().splitlines()]
        if audits:
            report = run(BINARY, "audit", out, "--databases", path).stdout
            require(f"0 of {len(pairs)}" in report.replace(",", ""), f"{path.stem}: {report}")
    queries = {pair["sql"] for pair in pairs}
    columns = filled_columns(path)
    return [
        len({pair["question"].lower() for pair in pairs}),
        100 * len(columns & used_columns(path, queries)) / len(columns),
        len({tuple(SHAPE.findall(QUOTED.sub("", query))) for query in queries}),
        timing.cpu_seconds,
        timing.seconds,
    ]


def main() -> None:
    names = [word for word in sys.argv[1:] if not word.startswith("--")]
    flags: list[object] = ["--like", data("spider", "train_spider.json")] if "--like" in sys.argv else []
    paths = sorted([*data("spider", "database").glob("*/*.sqlite"), *data("bird").glob("*_databases/*/*.sqlite")])
    paths = [
        path for path in paths if (path.stem in names or not names) and len({table for table, _ in filled_columns(path)}) >= 5
    ]
    results = {path.stem: measure(path, flags, "--audit" in sys.argv) for path in paths}
    rows = []
    for position, title in enumerate(["Distinct questions", "Columns used, %", "Shapes", "CPU seconds", "Seconds"]):
        ranked = sorted((figures[position], name) for name, figures in results.items())
        middle = statistics.median(figure for figure, _ in ranked)
        rows.append([title, "{:.4g} ({})".format(*ranked[0]), f"{middle:.4g}", "{:.4g} ({})".format(*ranked[-1])])
    print_table([f"{len(results)} databases", "Least", "Median", "Most"], rows)
    budget = 10 if flags else 4
    misses = [
        [name, *(f"{figure:.4g}" for figure in figures)]
        for name, figures in results.items()
        if figures[0] < COUNT or figures[1] < 95 or figures[2] < 150 or figures[3] > budget
    ]
    if misses:
        print_table(["Off target", "Questions", "Columns, %", "Shapes", "CPU seconds", "Seconds"], misses)


if __name__ == "__main__":
    main()
