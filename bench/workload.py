"""A seeded data set of any size: databases, questions and predictions, with next to no query twice."""

import json
import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]

# Columns take these types in turn. The values are functions of the row number n and the column's own prime p.
KINDS = [("INTEGER", "n * {p} % 1009"), ("REAL", "n * {p} % 99991 / 100.0"), ("TEXT", "'{name} ' || (n * {p} % 97)")]
PRIMES = [7919, 104729, 1299709, 15485863, 32452843]

SHAPES = [
    "SELECT a.{text}, a.{real} FROM {table} AS a WHERE {condition}",
    "SELECT count(*), avg(a.{real}) FROM {table} AS a WHERE {condition}",
    "SELECT a.{text}, max(a.{whole}) FROM {table} AS a WHERE {condition} GROUP BY a.{text}",
    "SELECT a.id, a.{text} FROM {table} AS a WHERE {condition} ORDER BY a.{real} DESC LIMIT 5",
    "SELECT DISTINCT b.id, a.{whole} FROM {table} AS a JOIN {parent} AS b ON a.parent_id = b.id WHERE {condition}",
    "SELECT b.id FROM {parent} AS b WHERE b.id NOT IN (SELECT a.parent_id FROM {table} AS a WHERE {condition})",
]


@dataclass(frozen=True)
class Size:
    """The defaults are about those of Spider dev."""

    questions: int = 1000
    databases: int = 20
    tables: int = 5
    columns: int = 8
    rows: int = 100
    conditions: int = 2
    systems: int = 2


@dataclass
class Table:
    name: str
    parent: str
    columns: list[str]


def names(chance: random.Random, count: int) -> list[str]:
    """Distinct names of two words, from few enough words that names share them."""
    words = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(4 + count // 2)]
    found: dict[str, None] = {}
    while len(found) < count:
        found["_".join(chance.sample(words, 2))] = None
    return list(found)


def build_database(chance: random.Random, path: Path, size: Size) -> list[Table]:
    tables: list[Table] = []
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        for name in names(chance, size.tables):
            table = Table(name, chance.choice(tables).name if tables else name, names(chance, size.columns - 2))
            kinds = [(column, *KINDS[i % 3]) for i, column in enumerate(table.columns)]
            definitions = ", ".join(f"{column} {kind}" for column, kind, _ in kinds)
            values = ", ".join(value.format(p=chance.choice(PRIMES), name=column[:6]) for column, _, value in kinds)
            connection.executescript(f"""
                CREATE TABLE {name}(id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES {table.parent}(id), {definitions});
                WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < {size.rows})
                INSERT INTO {name} SELECT n, 1 + n * 31 % {size.rows}, {values} FROM r""")
            tables.append(table)
    return tables


def example(chance: random.Random, table: Table, size: Size) -> tuple[str, str, list[str]]:
    """Returns a question, its gold and each system's answer."""
    whole, real, text = (chance.choice(table.columns[kind::3]) for kind in range(3))
    shape = chance.choice(SHAPES)
    tests = [f"a.{chance.choice(table.columns[::3])} != {chance.randrange(1009)}" for _ in range(size.conditions - 1)]
    least = chance.randrange(900)

    def query(first: str) -> str:
        condition = " AND ".join([first, *tests])
        return shape.format(table=table.name, parent=table.parent, whole=whole, real=real, text=text, condition=condition)

    def answer() -> str:
        shift = chance.randrange(1, 1000)
        right, wrong = f"a.{whole} + {shift} > {least + shift}", f"a.{whole} > {shift}"
        return query(chance.choices([right, wrong, f"a.unknown > {shift}"], [70, 25, 5])[0])

    question = f"Which {text} and {real} has each {table.name} with {whole} above {least}?".replace("_", " ")
    return question, query(f"a.{whole} > {least}"), [answer() for _ in range(size.systems)]


def build(folder: Path, size: Size) -> None:
    """Writes dev.json, database/ and systems/."""
    chance = random.Random(0)
    schemas = [build_database(chance, folder / "database" / f"d{i}" / f"d{i}.sqlite", size) for i in range(size.databases)]
    records, answers = [], []
    for i in range(size.questions):
        question, gold, predicted = example(chance, chance.choice(schemas[i % size.databases]), size)
        records.append({"db_id": f"d{i % size.databases}", "question": question, "query": gold})
        answers.append(predicted)
    (folder / "dev.json").write_text(json.dumps(records))
    (folder / "systems").mkdir()
    for i, lines in enumerate(zip(*answers, strict=True)):
        (folder / "systems" / f"s{i}.sql").write_text("\n".join(lines) + "\n")
