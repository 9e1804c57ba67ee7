"""Scoring by BIRD's rule, whole process, beside the official EX script on the same cores.

The cases are the superhero questions of BIRD dev, a generated database of a gigabyte, and results of a million rows.
"""

import argparse
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import common

DIFFICULTIES = ["simple", "moderate", "challenging"]

# On a busy machine the usual 30 seconds would turn slowness into other verdicts.
TIMEOUT = 600

SHOP = """
PRAGMA journal_mode = OFF;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, region TEXT, joined TEXT);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer_id INTEGER, day TEXT, amount REAL, status TEXT, note TEXT);
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 100000)
INSERT INTO customer SELECT n, 'customer ' || n, 'region ' || (n * 7 % 40), date('2015-01-01', (n % 2000) || ' days') FROM r;
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 2000000)
INSERT INTO purchase SELECT n, 1 + n * 7919 % 100000, date('2020-01-01', (n * 31 % 1461) || ' days'), n * 104729 % 99991 / 100.0,
    CASE n % 11 WHEN 0 THEN 'returned' WHEN 1 THEN 'open' ELSE 'paid' END, printf('order %d %.*c', n, 450, '.') FROM r;
"""

JOINED = "FROM purchase p JOIN customer c ON c.id = p.customer_id"

# Golds with predictions. None is its gold's own text, which textsql would run only once.
SCANS = [
    ("SELECT count(*) FROM purchase WHERE status = 'open'", "SELECT count(id) FROM purchase WHERE status = 'open'"),
    (
        "SELECT avg(amount) FROM purchase WHERE day LIKE '2021%'",
        "SELECT avg(amount) FROM purchase WHERE substr(day, 1, 4) = '2021'",
    ),
    ("SELECT max(amount) FROM purchase WHERE status = 'returned'", "SELECT max(amount) FROM purchase"),
    ("SELECT id FROM purchase ORDER BY amount DESC, id LIMIT 1", "SELECT id FROM purchase ORDER BY amount, id LIMIT 1"),
    (f"SELECT c.name {JOINED} WHERE p.amount > 999", f"SELECT DISTINCT c.name {JOINED} WHERE p.amount > 999"),
    (f"SELECT count(*) {JOINED} WHERE p.day = '2022-02-02'", "SELECT count(*) FROM purchase WHERE day = '2022-02-02'"),
    (
        f"SELECT c.region, count(*) {JOINED} WHERE p.status = 'open' GROUP BY c.region",
        f"SELECT c.region, count(p.id) {JOINED} WHERE p.status = 'open' GROUP BY 1",
    ),
    (
        "SELECT 100.0 * sum(status = 'paid') / count(*) FROM purchase",
        "SELECT 100.0 * count(CASE WHEN status = 'paid' THEN 1 END) / count(*) FROM purchase",
    ),
    (
        "SELECT id, amount FROM purchase WHERE day BETWEEN '2020-03-01' AND '2020-03-31'",
        "SELECT id FROM purchase WHERE day LIKE '2020-03%'",
    ),
    (
        "SELECT count(DISTINCT customer_id) FROM purchase WHERE amount < 5",
        "SELECT count(customer_id) FROM purchase WHERE amount < 5",
    ),
    ("SELECT sum(amount) FROM purchase WHERE customer_id = 42", f"SELECT sum(p.amount) {JOINED} WHERE c.name = 'customer 42'"),
    ("SELECT name FROM customer WHERE joined = '2016-05-05'", "SELECT name FROM customers WHERE joined = '2016-05-05'"),
]

MILLION = "SELECT id, amount, day FROM purchase WHERE id <= 1000000"
LARGE_RESULTS = [
    (MILLION, MILLION + " ORDER BY id DESC"),
    (MILLION + " AND 1", MILLION + " AND amount > 0"),
    (MILLION + " AND 2", "SELECT 1"),
]


@dataclass
class Case:
    name: str
    database: str
    pairs: list[tuple[str, str]]
    target: str = "2x"


def superhero(databases: Path) -> Case:
    # The official scorer lets predictions write, so it gets a copy.
    shutil.copytree(common.data("bird", "dev_databases", "superhero"), databases / "superhero")
    questions = json.loads(common.data("bird", "dev.json").read_text())
    answers = json.loads(
        common.data("predictions", "bird-dev", "predict_dev-codes-7b-bird-with-evidence.json").read_text()
    ).values()
    pairs = [
        (one["SQL"], answer.split("\t")[0]) for one, answer in zip(questions, answers, strict=True) if one["db_id"] == "superhero"
    ]
    return Case("superhero, 129 questions", "superhero", pairs)


def build_shop(databases: Path) -> int:
    path = databases / "shop" / "shop.sqlite"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SHOP)
    return path.stat().st_size


def measure(case: Case, folder: Path, script: list[object]) -> list[str]:
    gold, predictions, levels = folder / "gold.sql", folder / "predictions.json", folder / "levels.jsonl"
    gold.write_text("".join(f"{sql}\t{case.database}\n" for sql, _ in case.pairs))
    predictions.write_text(
        json.dumps({str(i): f"{sql}\t----- bird -----\t{case.database}" for i, (_, sql) in enumerate(case.pairs)})
    )
    # The script divides by the size of each level, so none may be empty.
    levels.write_text("".join(json.dumps({"difficulty": DIFFICULTIES[i % 3]}) + "\n" for i in range(len(case.pairs))))
    files = ["--ground_truth_path", gold, "--predicted_sql_path", predictions, "--diff_json_path", levels]
    official = common.run(*script, *files, "--db_root_path", f"{folder}/database/", "--output_log_path", folder / "log")
    run = common.run(common.BINARY, "eval", gold, predictions, "--rule", "bird", "--timeout", f"{TIMEOUT}s", "--jsonl")
    theirs = next(line.split()[-1] for line in official.stdout.splitlines() if line.startswith("EX "))
    ours = f"{100 * sum(json.loads(line)['ex'] for line in run.stdout.splitlines()) / len(case.pairs):.2f}"
    common.require(theirs == ours, f"{case.name}: EX is {ours}, officially {theirs}")
    times = [f"{value:.2f}" for value in (official.seconds, official.cpu_seconds, run.seconds, run.cpu_seconds)]
    return [case.name, *times, f"{run.peak_megabytes:.0f}", f"{official.seconds / run.seconds:.1f}x", case.target]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--official", type=Path, required=True, help="a checkout of bird-bench/mini_dev")
    parser.add_argument("--python", default=sys.executable, help="a Python with func_timeout, psycopg2 and pymysql")
    arguments = parser.parse_args()
    script = [arguments.python, arguments.official / "evaluation" / "evaluation_ex.py", "--num_cpus", os.cpu_count()]
    script += ["--meta_time_out", TIMEOUT]
    with tempfile.TemporaryDirectory() as scratch:
        databases = Path(scratch, "database")
        small, size = superhero(databases), build_shop(databases)
        cases = [
            small,
            Case(f"generated, {size / 1e9:.1f} GB", "shop", SCANS),
            Case("million-row results", "shop", LARGE_RESULTS, "bounded memory"),
        ]
        rows = [measure(case, Path(scratch), script) for case in cases]
    header = [
        "BIRD's rule",
        "official s",
        "official CPU s",
        "textsql s",
        "textsql CPU s",
        "textsql peak MB",
        "speed-up",
        "target",
    ]
    common.print_table(header, rows)
    print("Peak memory includes the mapped pages of the database, once for each connection.")


if __name__ == "__main__":
    main()
