"""`prepare` on rows that each have their own schema, beside a sqlite3 + sqlglot script on the same cores; then a million rows."""

import argparse
import collections
import hashlib
import itertools
import json
import logging
import multiprocessing
import os
import re
import sqlite3
import sys
import tempfile
from pathlib import Path

import common
import pyarrow.parquet
import sqlglot
from sqlglot import exp

ROWS = 50_000
FEATURES = {exp.Join: "join", exp.Where: "where", exp.Group: "group by", exp.Having: "having", exp.Order: "order by"}
FEATURES |= {exp.Limit: "limit", exp.CTE: "cte", exp.Subquery: "subquery", exp.Window: "window", exp.Case: "case"}


def write_rows(path: Path, count: int) -> None:
    """Takes gretel's and sql-create-context's rows over and over. A numbered comment makes each schema one of its own."""
    gretel = pyarrow.parquet.read_table(common.data("hub/gretel-synthetic_text_to_sql/synthetic_text_to_sql_test.snappy.parquet"))
    rows = [(row["sql_prompt"], row["sql_context"], row["sql"]) for row in gretel.to_pylist()]
    lines = common.data("hub/sql-create-context/train.jsonl").read_text().splitlines()
    rows += [(row["question"], row["context"], row["answer"]) for row in map(json.loads, lines)]
    with path.open("w") as file:
        for number, (question, schema, sql) in zip(range(count), itertools.cycle(rows)):
            print(json.dumps({"id": number, "question": question, "schema": f"/* {number} */ {schema}", "sql": sql}), file=file)


def plain(question: str) -> str:
    return " ".join(re.findall(r"\w+", question.lower()))


def check(line: str) -> tuple[str | None, str, bytes, float, list[str]]:
    """Returns a row's error, its question, its key among duplicates, its database's lot and its gold's features."""
    row = json.loads(line)
    database = sqlite3.connect(":memory:")
    try:
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.executescript(row["schema"])
        database.execute("PRAGMA query_only = 1")
        database.execute(row["sql"]).fetchall()
    except sqlite3.Error as error:
        return str(error), "", b"", 0, []
    finally:
        database.close()
    try:
        nodes = list(sqlglot.parse_one(row["sql"], read="sqlite").walk())
    except sqlglot.errors.SqlglotError:
        nodes = []
    features = {FEATURES[type(node)] for node in nodes if type(node) in FEATURES}
    question = plain(row["question"])
    key = hashlib.sha256("\0".join((row["schema"], question, row["sql"].lower())).encode()).digest()
    return None, question, key, hashlib.sha256(row["schema"].encode()).digest()[0] / 256, list(features)


def peer(rows: Path, out: Path) -> None:
    """It finds only exact overlap, bounds no statement and splits by lot, all of which saves it work."""
    logging.disable()
    tested = {plain(example["question"]) for example in json.loads(common.data("spider/dev.json").read_text())}
    seen: set[bytes] = set()
    mix: collections.Counter[str] = collections.Counter()
    lines = rows.read_text().splitlines(keepends=True)
    out.mkdir(exist_ok=True)
    with (
        multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool,
        (out / "train.jsonl").open("w") as train,
        (out / "validation.jsonl").open("w") as validation,
        (out / "dropped.jsonl").open("w") as dropped,
    ):
        for index, (error, question, key, lot, features) in enumerate(pool.imap(check, lines, chunksize=256)):
            if reason := "gold_error" if error else "overlap" if question in tested else "duplicate" if key in seen else None:
                print(json.dumps({"index": index, "reason": reason, "detail": error}), file=dropped)
            else:
                seen.add(key)
                mix.update(features)
                (validation if lot < 0.05 else train).write(lines[index])
    print(mix)


def reasons(folder: Path) -> dict[int, str]:
    return {row["index"]: row["reason"] for row in map(json.loads, (folder / "dropped.jsonl").read_text().splitlines())}


def count_lines(folder: Path) -> int:
    return sum(1 for path in folder.glob("*.jsonl") for _ in path.open())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stream", type=int, metavar="N", help="only prepare N rows, such as 1000000, for the peak memory")
    parser.add_argument("--peer", type=Path, nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        return peer(*arguments.peer)

    count = arguments.stream or ROWS
    with tempfile.TemporaryDirectory() as folder:
        rows, ours, theirs = Path(folder, "rows.jsonl"), Path(folder, "ours"), Path(folder, "theirs")
        write_rows(rows, count)
        prepare = (common.BINARY, "prepare", rows, "--against", common.data("spider/dev.json"), "--out", ours)
        runs = {"textsql": common.median(1 if arguments.stream else 3, lambda: common.run(*prepare))}
        common.require(count_lines(ours) == count, "rows are missing")
        note = ""
        if not arguments.stream:
            runs["sqlite3 + sqlglot"] = common.median(3, lambda: common.run(sys.executable, __file__, "--peer", rows, theirs))
            our, their = runs.values()
            our_reasons, their_reasons = reasons(ours), reasons(theirs)
            agreed = sum(our_reasons.get(index) == their_reasons.get(index) for index in range(count))
            common.require(agreed > 0.99 * count, f"only {agreed} rows have the same fate")
            note = f"textsql is {their.seconds / our.seconds:.1f}x as fast, and {their.cpu_seconds / our.cpu_seconds:.1f}x in CPU time. "
            note += f"{agreed:,} rows have the same fate in both."
    table = [
        (name, f"{run.seconds:.2f} s", f"{run.cpu_seconds:.2f} s", f"{run.peak_megabytes:.0f} MB") for name, run in runs.items()
    ]
    common.print_table((f"Preparing {count:,} rows", "Time", "CPU time", "Peak memory"), table)
    print(note)


if __name__ == "__main__":
    main()
