"""Times the reading of a large catalogue against SQLAlchemy's reflection, and what a large table adds to `textsql labels`.

    eval "$(scripts/servers start)" && python bench/catalogue.py

Every time is that of a whole process. Unlike reflection, `labels` also links a query and writes its prompt.
Reflection also reads indexes, defaults and checks.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import psycopg
from common import BINARY, Run, median, print_table, require, run, variable
from migrate import fresh_database

SCHEMAS = ["public", "sales", "crm", "billing"]

TABLE = """
CREATE TABLE {name} (id integer PRIMARY KEY, parent integer REFERENCES {parent}, status status, label varchar(40), note text,
  total numeric(12, 2), placed timestamptz, paid boolean, tags text[], detail jsonb);
COMMENT ON TABLE {name} IS 'One of many'; COMMENT ON COLUMN {name}.total IS 'In euros';
INSERT INTO {name} SELECT n, NULL, 'new', 'label ' || n, 'note', n, now(), n = 1, '{{a}}', '{{}}' FROM generate_series(1, 3) n;
"""

# Finding two values of the last two columns, or a row of the view, would take a scan.
LARGE = """
CREATE UNLOGGED TABLE large AS SELECT n AS id, n % 1000 AS customer, 'paid' AS status, NULL::text AS note FROM generate_series(1, {rows}) n;
CREATE VIEW by_customer AS SELECT customer, count(*) FROM large GROUP BY customer;
"""

REFLECT = """
import sys, sqlalchemy
metadata, engine = sqlalchemy.MetaData(), sqlalchemy.create_engine("postgresql+psycopg://" + sys.argv[1].partition("://")[2])
for schema in sys.argv[2:]:
    metadata.reflect(engine, schema=None if schema == "public" else schema, views=True)
print(sum(len(table.columns) for table in metadata.tables.values()))
"""


def execute(url: str, *scripts: str) -> None:
    with psycopg.connect(url, autocommit=True) as server:
        server.execute("SET synchronous_commit = off")
        for script in scripts:
            server.execute(script.encode())


def labels(url: str, folder: Path, repeats: int, *flags: str) -> tuple[Run, int]:
    """Returns the run, and the number of items in its prompt."""
    questions, out = folder / "questions.jsonl", folder / "labels.jsonl"
    questions.write_text(json.dumps({"question": "How much?", "sql": "SELECT sum(total) FROM table_0"}))
    result = median(repeats, lambda: run(BINARY, "labels", questions, "--databases", url, "--out", out, *flags))
    return result, len(json.loads(out.read_text())["labels"])


def tables(count: int) -> list[str]:
    names = [f"{SCHEMAS[number % len(SCHEMAS)]}.table_{number}" for number in range(count)]
    start = "CREATE TYPE status AS ENUM ('new', 'paid');" + "".join(f"CREATE SCHEMA {schema};" for schema in SCHEMAS[1:])
    return [start, *(TABLE.format(name=name, parent=names[number // 2]) for number, name in enumerate(names))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    admin = variable("TEXTSQL_POSTGRES_URL", "a PostgreSQL administrator's URL, as scripts/servers start prints it")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with fresh_database(admin, folder) as url:
            execute(url, *tables(arguments.tables), "ANALYZE")
            theirs = median(arguments.repeats, lambda: run(sys.executable, "-c", REFLECT, url, *SCHEMAS))
            rows = [["SQLAlchemy's reflection", f"{theirs.seconds:.2f}", "1", f"{theirs.cpu_seconds:.2f}"]]
            for title, flags in {"`labels --no-values`": ["--no-values"], "`labels`, with example values": []}.items():
                ours, items = labels(url, folder, arguments.repeats, *flags)
                require(items == int(theirs.stdout) + arguments.tables, f"{title} found other columns than SQLAlchemy")
                rows.append([title, f"{ours.seconds:.2f}", f"{theirs.seconds / ours.seconds:.1f}", f"{ours.cpu_seconds:.2f}"])
            print_table([f"{arguments.tables:,} tables", "Time (s)", "Times faster", "Client CPU (s)"], rows)
        with fresh_database(admin, folder) as url:
            execute(url, *tables(1))
            before, fewer = labels(url, folder, arguments.repeats)
            execute(url, LARGE.format(rows=arguments.rows))
            after, more = labels(url, folder, arguments.repeats)
            require(more == fewer + 8, "the large table or its view is not in the prompt")
            timings = [
                ["One small table", f"{before.seconds:.2f}"],
                [f"And {arguments.rows:,} rows, with a view", f"{after.seconds:.2f}"],
            ]
            print_table(["`labels`", "Time (s)"], timings)


if __name__ == "__main__":
    main()
