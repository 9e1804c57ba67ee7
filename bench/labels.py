"""`labels` with token spans on Spider train, beside a sqlglot + tokenizers + pyarrow script; then a million examples."""

import argparse
import itertools
import json
import sqlite3
import sys
import tempfile
from bisect import bisect_left
from pathlib import Path
from typing import Any

import common
import pyarrow
import pyarrow.parquet
from parse import column_links, read_schemas
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MARKER = "<|im_end|>"
AFFINITIES = {"INT": "INTEGER", "CHAR": "TEXT", "CLOB": "TEXT", "TEXT": "TEXT", "BLOB": "BLOB", "REAL": "REAL"}
AFFINITIES |= {"FLOA": "REAL", "DOUB": "REAL", "": "NUMERIC"}

Element = tuple[str, str, str]  # kind, name, text


def schema_elements(path: Path) -> list[Element]:
    database = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    database.text_factory = lambda raw: raw.decode(errors="replace")
    elements = []
    for (table,) in database.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    ).fetchall():
        item, columns = table.lower(), database.execute(f'PRAGMA table_info("{table}")').fetchall()
        elements.append(("header", item, f"CREATE TABLE {table} ("))
        for _, column, declared, *_ in columns:
            line = f"  {column} {next(kind for part, kind in AFFINITIES.items() if part in declared.upper())}"
            cells = database.execute(f'SELECT DISTINCT "{column}" FROM "{table}" WHERE "{column}" IS NOT NULL LIMIT 2')
            if values := [cell[:60] + "..." if isinstance(cell, str) and len(cell) > 60 else cell for (cell,) in cells]:
                line += f", Example: {values}"
            elements.append(("column", f"{item}.{column.lower()}", f"{line}{MARKER}\n"))
        if key := [column[1] for column in sorted(columns, key=lambda column: column[5]) if column[5]]:
            elements.append(("primary_key", item, f"  PRIMARY KEY ({', '.join(key)})\n"))
        for _, _, parent, child, target, *_ in reversed(database.execute(f'PRAGMA foreign_key_list("{table}")').fetchall()):
            elements.append(("foreign_key", item, f"  FOREIGN KEY ({child}) REFERENCES {parent}({target})\n"))
        elements.append(("footer", item, f");{MARKER}\n\n"))
    return elements


def peer(out: Path) -> None:
    """Reads each schema once and tokenizes on all cores. It leaves table items unlabelled, which only saves it work."""
    schemas, examples = (
        read_schemas(common.data("spider/tables.json")),
        json.loads(common.data("spider/train_spider.json").read_text()),
    )
    blocks = {path.stem: schema_elements(path) for path in common.data("spider/database").glob("*/*.sqlite")}
    rows: list[dict[str, Any]] = []
    for index, example in enumerate(examples):
        elements, links = blocks.get(example["db_id"], []), column_links(example["query"], schemas[example["db_id"]])
        head = f"Write one SQLite query that answers the question.\n### Question:\n{example['question'].strip()}\n\n### Schema:\n<schema>\n"
        edges = itertools.pairwise(itertools.accumulate((len(text) for *_, text in elements), initial=len(head)))
        items = [name for kind, name, _ in elements if kind in ("column", "footer")]
        spans = [
            {"kind": kind, "name": name, "start": a, "end": b} for (kind, name, _), (a, b) in zip(elements, edges, strict=True)
        ]
        prompt = head + "".join(text for *_, text in elements) + "</schema>\n"
        row = {
            "index": index,
            "db_id": example["db_id"],
            "question": example["question"],
            "sql": example["query"],
            "prompt": prompt,
        }
        rows.append(row | {"links": links, "items": items, "labels": [int(item in links) for item in items], "spans": spans})
    for row, encoding in zip(rows, Tokenizer.from_pretrained(MODEL).encode_batch([row["prompt"] for row in rows]), strict=True):
        starts = [start for start, _ in encoding.offsets]
        row["input_ids"] = encoding.ids
        row["token_spans"] = [
            span | {edge: bisect_left(starts, span[edge]) for edge in ("start", "end")} for span in row["spans"]
        ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out, compression="zstd")


def agreement(ours: Path, theirs: Path) -> str:
    """The peer quotes no names and tidies no keys, so tokens are compared where the two prompts are the same."""
    columns = ["prompt", "links", "input_ids", "token_spans"]
    pairs = list(zip(*(pyarrow.parquet.read_table(path, columns=columns).to_pylist() for path in (ours, theirs)), strict=True))
    links = sum([link for link in our["links"] if "." in link] == their["links"] for our, their in pairs)
    alike = [(our, their) for our, their in pairs if our["prompt"] == their["prompt"]]
    common.require(links > 0.95 * len(pairs) and len(alike) > 0.25 * len(pairs), f"{links} links and {len(alike)} prompts agree")
    common.require(all(our[name] == their[name] for our, their in alike for name in columns[2:]), "ids or token spans differ")
    return f"Of {len(pairs)} rows, {links} have the same column links, and {len(alike)} the same prompt, ids and token spans."


def write_many(path: Path, count: int) -> None:
    examples = json.loads(common.data("spider/train_spider.json").read_text())
    with path.open("w") as file:
        for number, example in zip(range(count), itertools.cycle(examples)):
            print(
                json.dumps({"db_id": example["db_id"], "question": f"{example['question']} ({number})", "sql": example["query"]}),
                file=file,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stream", type=int, metavar="N", help="only label N examples, such as 1000000, for the peak memory")
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        return peer(arguments.peer)

    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, many = Path(folder, "ours.parquet"), Path(folder, "theirs.parquet"), Path(folder, "many.jsonl")
        labels = (common.BINARY, "labels", "--tokenizer", MODEL, "--out", ours)
        if arguments.stream:
            write_many(many, arguments.stream)
            places = ("--databases", common.data("spider/database"), "--tables", common.data("spider/tables.json"))
            runs = {f"textsql, {arguments.stream:,} examples": common.run(*labels, many, *places)}
            common.require(pyarrow.parquet.read_metadata(ours).num_rows == arguments.stream, "rows are missing")
            note = f"The file has {ours.stat().st_size / 1e6:.0f} MB."
        else:
            runs = {
                "textsql": common.median(3, lambda: common.run(*labels, common.data("spider/train_spider.json"))),
                "sqlglot + tokenizers + pyarrow": common.run(sys.executable, __file__, "--peer", theirs),
            }
            our, their = runs.values()
            note = f"textsql is {their.seconds / our.seconds:.0f}x as fast, and {their.cpu_seconds / our.cpu_seconds:.0f}x in CPU time. "
            note += agreement(ours, theirs)
    rows = [
        (name, f"{run.seconds:.2f} s", f"{run.cpu_seconds:.2f} s", f"{run.peak_megabytes:.0f} MB") for name, run in runs.items()
    ]
    common.print_table(("Labels with token spans", "Time", "CPU time", "Peak memory"), rows)
    print(note)


if __name__ == "__main__":
    main()
