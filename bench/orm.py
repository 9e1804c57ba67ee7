"""Compiling Dialect-SQL's released snippets to SQL for SQLite, on one core, beside SQLAlchemy."""

import json
import sqlite3
import tempfile
import textwrap
import time
import types
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from sys import modules
from typing import Any

from common import BINARY, data, go_benchmark, median, print_table, require, run
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import SQLAlchemyError

DATABASES = data("spider", "database")
ONE_CORE = {"GOMAXPROCS": "1"}


def load_classes(definitions: str) -> dict[str, Any]:
    module = types.ModuleType(f"classes_{len(modules)}")
    modules[module.__name__] = module
    exec(definitions, vars(module))  # noqa: S102
    module.Base.registry.configure()
    return vars(module)


def compile_with_sqlalchemy(records: Sequence[dict[str, Any]]) -> tuple[list[str], float, float]:
    """Returns the SQL, the CPU seconds spent on the snippets, and those spent on mapping the classes."""
    names = sorted({record["db_id"] for record in records})
    definitions = {name: run(BINARY, "orm", "classes", name, "--databases", DATABASES).stdout for name in names}
    dialect = sqlite.dialect()
    start = time.process_time()
    classes = {name: load_classes(text) for name, text in definitions.items()}
    mapped = time.process_time()
    queries = []
    for record in records:
        variables: dict[str, Any] = {}
        try:
            exec(textwrap.dedent(record["query"]), classes[record["db_id"]], variables)  # noqa: S102
            queries.append(str(variables["stmt"].compile(dialect=dialect, compile_kwargs={"literal_binds": True})))
        except SQLAlchemyError:  # 2.1 rejects a few forms that 2.0 only warned of.
            queries.append("")
    return queries, time.process_time() - mapped, mapped - start


def require_same_rows(records: Sequence[dict[str, Any]], ours: Sequence[str], theirs: Sequence[str]) -> None:
    for name, group in groupby(zip(records, ours, theirs, strict=True), key=lambda triple: triple[0]["db_id"]):
        with closing(sqlite3.connect(f"{(DATABASES / name / name).as_uri()}.sqlite?immutable=1", uri=True)) as database:
            database.text_factory = bytes
            for _, our, their in group:
                if their:
                    require(Counter(database.execute(our)) == Counter(database.execute(their)), f"other rows: {our}")


def main() -> None:
    warnings.simplefilter("ignore")
    records = [record for record in json.loads(data("orm", "spider-train-orm.json").read_text()) if "sqlalchemy_sqlite" in record]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "code.jsonl")
        file.write_text("".join(json.dumps({"db_id": record["db_id"], "code": record["query"]}) + "\n" for record in records))
        whole = median(3, lambda: run(BINARY, "orm", "compile", file, "--databases", DATABASES, environment=ONE_CORE))
    theirs, compiling, mapping = compile_with_sqlalchemy(records)
    require(theirs.count("") <= len(records) // 200, f"SQLAlchemy rejected {theirs.count('')} snippets")
    require_same_rows(records, [json.loads(line)["sql"] for line in whole.stdout.splitlines()], theirs)

    print(f"SQLAlchemy rejects {theirs.count('')} of the snippets; the others give the same rows.\n")
    rows = [
        ("code to SQL text", go_benchmark("./orm", "BenchmarkCompile", "ns/op") / 1e3, compiling / len(records) * 1e6),
        (
            "with schemas, classes and (ours only) files",
            whole.cpu_seconds / len(records) * 1e6,
            (compiling + mapping) / len(records) * 1e6,
        ),
    ]
    print_table(
        [f"Each of {len(records):,} snippets, one core", "textsql (µs)", "SQLAlchemy (µs)", "Times faster"],
        [(job, f"{our:.1f}", f"{their:.0f}", f"{their / our:.0f}") for job, our, their in rows],
    )


if __name__ == "__main__":
    main()
