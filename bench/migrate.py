"""Times `textsql migrate` against a Python script that uses PostgreSQL's COPY.

    eval "$(scripts/servers start)" && python bench/migrate.py

Both choose types from the data, add primary keys and check row counts. Only
textsql also reads every row back for a checksum, and sets up a reader.
"""

import argparse
import json
import secrets
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from common import BINARY, Run, data, median, print_table, require, run, variable
from psycopg.sql import SQL, Identifier

LARGE = """
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INTEGER, day DATE, amount REAL, status TEXT, note TEXT);
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < {rows})
INSERT INTO purchase SELECT n, n * 7919 % 100000, date('2020-01-01', (n * 31 % 1461) || ' days'), n * 104729 % 99991 / 100.0,
  iif(n % 7, 'paid', 'open'), iif(n % 5, 'note on purchase ' || n, NULL) FROM r;
"""


def copy_table(source: sqlite3.Connection, server: psycopg.Connection, schema: str, table: str) -> None:
    columns = source.execute("SELECT name, pk FROM pragma_table_info(?)", (table,)).fetchall()
    checks = ", ".join(f"""max(typeof("{name}") = 'text'), max(typeof("{name}") = 'real')""" for name, _ in columns)
    count, *holds = source.execute(f'SELECT count(*), {checks} FROM "{table}"').fetchone()
    kinds = ["text" if text else "float8" if real else "int8" for text, real in zip(holds[::2], holds[1::2], strict=True)]
    target = Identifier(schema, table.lower())
    definitions = [Identifier(name.lower()) + SQL(" ") + Identifier(kind) for (name, _), kind in zip(columns, kinds, strict=True)]
    server.execute(SQL("CREATE TABLE {} ({})").format(target, SQL(", ").join(definitions)))
    with server.cursor().copy(SQL("COPY {} FROM STDIN (FREEZE)").format(target)) as copy:
        for row in source.execute(f'SELECT * FROM "{table}"'):
            copy.write_row(row)
    if key := [Identifier(name.lower()) for name, position in sorted(columns, key=lambda column: column[1]) if position]:
        server.execute(SQL("ALTER TABLE {} ADD PRIMARY KEY ({})").format(target, SQL(", ").join(key)))
    if count >= 1000:
        server.execute(SQL("ANALYZE {}").format(target))
    require(server.execute(SQL("SELECT count(*) FROM {}").format(target)).fetchone() == (count,), f"{table} lost rows")


def peer(questions: Path, url: str) -> None:
    with psycopg.connect(url) as server:
        for name in dict.fromkeys(example["db_id"] for example in json.loads(questions.read_text())):
            with closing(sqlite3.connect(f"file:{questions.parent}/database/{name}/{name}.sqlite?mode=ro", uri=True)) as source:
                server.execute(SQL("CREATE SCHEMA {}").format(Identifier(name.lower())))
                for (table,) in source.execute(
                    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
                ).fetchall():
                    copy_table(source, server, name.lower(), table)
            server.commit()


@contextmanager
def fresh_database(admin: str, config: Path) -> Iterator[str]:
    """Yields the URL of an empty database, and then drops it and the readers saved under config."""
    name = "bench_" + secrets.token_hex(6)
    with psycopg.connect(admin, autocommit=True) as server:
        server.execute(SQL("CREATE DATABASE {}").format(Identifier(name)))
        try:
            yield urlsplit(admin)._replace(path="/" + name).geturl()
        finally:
            server.execute(SQL("DROP DATABASE {} WITH (FORCE)").format(Identifier(name)))
            for login in config.glob("textsql/logins/*.json"):
                server.execute(SQL("DROP ROLE IF EXISTS {}").format(Identifier(json.loads(login.read_text())["name"])))


def contents(url: str) -> dict[str, object]:
    """Each table's row count and a sum of its rows' hashes."""
    with psycopg.connect(url) as server:
        tables = server.execute(
            "SELECT schemaname, tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema)' AND tablename <> 'textsql_migration'"
        ).fetchall()
        summary = SQL("SELECT count(*), sum(hashtext(whole_row::text)) FROM {} whole_row")
        return {".".join(table): server.execute(summary.format(Identifier(*table))).fetchone() for table in tables}


def compare(title: str, questions: Path, admin: str, config: Path, repeats: int) -> list[object]:
    copies: dict[bool, dict[str, object]] = {}

    def attempt(ours: bool) -> Run:
        with fresh_database(admin, config) as url:
            command = (
                (BINARY, "migrate", questions, "--to", url) if ours else (sys.executable, __file__, "--peer", questions, url)
            )
            result = run(*command, environment={"XDG_CONFIG_HOME": str(config)})
            if ours not in copies:
                copies[ours] = contents(url)
            return result

    ours, theirs = median(repeats, lambda: attempt(True)), median(repeats, lambda: attempt(False))
    require(bool(copies[True]) and copies[True] == copies[False], f"the copies of {title} differ")
    cpu = f"{ours.cpu_seconds:.2f} and {theirs.cpu_seconds:.2f}"
    return [title, f"{ours.seconds:.2f}", f"{theirs.seconds:.2f}", f"{theirs.seconds / ours.seconds:.1f}", cpu]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the size of the generated table")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", nargs=2, metavar=("QUESTIONS", "URL"), help="only run the Python script")
    arguments = parser.parse_args()
    if arguments.peer:
        peer(Path(arguments.peer[0]), arguments.peer[1])
        return
    admin = variable("TEXTSQL_POSTGRES_URL", "a PostgreSQL administrator's URL, as scripts/servers start prints it")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "database" / "shop").mkdir(parents=True)
        with closing(sqlite3.connect(folder / "database" / "shop" / "shop.sqlite")) as large:
            large.executescript(LARGE.format(rows=arguments.rows))
        (folder / "shop.json").write_text(
            json.dumps([{"db_id": "shop", "question": "How many?", "query": "SELECT count(*) FROM purchase"}])
        )
        workloads = {
            "Spider dev, 20 databases": data("spider", "dev.json"),
            f"One table of {arguments.rows:,} rows": folder / "shop.json",
        }
        rows = [compare(title, questions, admin, folder / "config", arguments.repeats) for title, questions in workloads.items()]
    print_table(["Migration to PostgreSQL", "textsql (s)", "Python and COPY (s)", "Times faster", "Client CPU (s)"], rows)


if __name__ == "__main__":
    main()
