"""Prints awkward CSV files, each with the sorted columns that pandas makes of it."""

import io
import json
import random
import warnings
from itertools import chain

import pandas

KINDS = [
    ["1", "-2", "10", "007", "+3", " 4", "5 ", '"6"', "9007199254740993"],
    ["1.5", "-0.0", "1e3", "1E-7", ".5", "5.", " 2.25 ", "1e16", "0.0001", "0.00001", "inf", "-Infinity", "123456789.125"],
    ["9223372036854775808", "09223372036854775809", "18446744073709551615", "99999999999999999999"],
    ["True", "false", "TRUE", "tRue"],
    ["", "NA", "null", "None", "nan", '""', '"N/A"', "<NA>"],
    ["x", " NA", "none", "1_000", "0x1F", "1e", "é", '"a,b"', '"a""b"', '"a"b"', 'a"b', '"a\r\nb"', " ", "2020-01-31", "0", "5%"],
]


def sample(chance: random.Random) -> str:
    columns = [list(chain(*chance.sample(KINDS, chance.choice([1, 1, 2])))) for _ in range(chance.randint(1, 3))]
    lines = [",".join(f"c{i}" for i in range(len(columns)))]
    for _ in range(chance.randint(0, 4)):
        cells = [chance.choice(column) for column in columns]
        lines.append(",".join(chance.choices([cells, cells[:-1], [*cells, "8"], [" "]], [20, 1, 1, 1])[0]))
    ending = chance.choice(["\n", "\r\n"])
    return chance.choice(["", "", "\ufeff", "\n"]) + ending.join(lines) + chance.choice(["", ending])


def columns_of(text: str) -> list[list[str]] | None:
    try:
        frame = pandas.read_csv(io.BytesIO(text.encode()))
    except ValueError:
        return None
    columns = []
    for column in frame.transpose().values.tolist():
        cells = [0 if pandas.isna(cell) else cell for cell in column]
        printed = sorted((str(cell), isinstance(cell, int | float)) for cell in cells)
        columns.append([f"{json.dumps(is_number)} {cell}" for cell, is_number in printed])
    return columns


warnings.simplefilter("ignore")
seeded = random.Random(0)
texts = ["", 'a\n"1', *(sample(seeded) for _ in range(1000))]
print(json.dumps([{"csv": text, "columns": columns_of(text)} for text in texts]))
