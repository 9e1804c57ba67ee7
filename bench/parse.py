"""Parsing and linking on one core, beside sqlglot's parse, qualify and scope."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import common
import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

SETS = {
    "Spider dev": ("spider/dev.json", "spider/tables.json", "query", "BenchmarkLinksOnSpider"),
    "BIRD dev": ("bird/dev.json", "bird/dev_tables.json", "SQL", "BenchmarkLinksOnBIRD"),
}


def read_schemas(path: Path) -> dict[str, MappingSchema]:
    schemas = {}
    for database in json.loads(path.read_text()):
        tables: dict[str, dict[str, str]] = {name: {} for name in database["table_names_original"]}
        for table, column in database["column_names_original"][1:]:
            tables[database["table_names_original"][table]][column] = "text"
        schemas[database["db_id"]] = MappingSchema(tables, dialect="sqlite")
    return schemas


def column_links(sql: str, schema: MappingSchema) -> list[str]:
    try:
        tree = qualify(
            sqlglot.parse_one(sql, dialect="sqlite"),
            dialect="sqlite",
            schema=schema,
            expand_stars=False,
            validate_qualify_columns=False,
            quote_identifiers=False,
        )
        links = set()
        for scope in traverse_scope(tree):
            for column in scope.columns:
                source = scope.sources.get(column.table)
                if source is not None and not isinstance(source, Scope) and not column.is_star:
                    links.add(f"{source.name}.{column.name}")
        return sorted(links)
    except SqlglotError:
        return []


def peer(name: str) -> None:
    questions, tables, field, _ = SETS[name]
    schemas = read_schemas(common.data(tables))
    examples = json.loads(common.data(questions).read_text())
    start = time.perf_counter()
    links = [column_links(example[field], schemas[example["db_id"]]) for example in examples]
    microseconds = (time.perf_counter() - start) / len(examples) * 1e6
    json.dump({"version": sqlglot.__version__, "microseconds": microseconds, "links": links}, sys.stdout)


def our_column_links(questions: str) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "labels.jsonl")
        common.run(common.BINARY, "labels", common.data(questions), "--out", out)
        with out.open() as lines:
            return [sorted(link for link in json.loads(line)["links"] if "." in link) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiled", metavar="PYTHON", help="an interpreter that has sqlglot[c], to time as well")
    parser.add_argument("--peer", choices=SETS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        return peer(arguments.peer)

    rows = []
    for name, (questions, _, _, benchmark) in SETS.items():
        ours, links = common.go_benchmark("./labels", benchmark, "us/query"), our_column_links(questions)
        for build, python in (("", sys.executable), (", compiled", arguments.compiled)):
            if python:
                theirs = json.loads(common.run(python, __file__, "--peer", name).stdout)
                same = sum(a == b for a, b in zip(links, theirs["links"], strict=True))
                common.require(same > 0.95 * len(links), f"only {same} of {len(links)} queries have the same links")
                took = theirs["microseconds"]
                peer_name = f"sqlglot {theirs['version']}{build}"
                rows.append((name, f"{ours:.1f} µs", peer_name, f"{took:.0f} µs", f"{took / ours:.0f}x", f"{same}/{len(links)}"))
    common.print_table(("Queries", "textsql", "Peer", "Peer's time", "Ratio", "Same links"), rows)


if __name__ == "__main__":
    main()
