"""Scoring Spider dev, whole process, beside the official test-suite scorer with --etype all."""

import argparse
import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import common

SYSTEMS = ["C3_SQL", "DAILSQL", "DINSQL", "RESDSQL_3B", "SFT_CodeS_7B"]

# NLTK's sentence splitter needs a download. One query is one sentence, and leaving it out only saves the peer time.
LAUNCHER = """
import functools, runpy, nltk
nltk.word_tokenize = functools.partial(nltk.word_tokenize, preserve_line=True)
runpy.run_path("evaluation.py", run_name="__main__")
"""


def predictions(system: str) -> Path:
    return common.data("predictions", "spider-dev", system + ".sql")


def official_totals(report: str) -> list[str]:
    """Returns EX and EM over all levels, as the script prints them."""
    return [line.split()[-1] for line in report.splitlines() if line.startswith(("execution ", "exact match "))]


def our_totals(system: str) -> list[str]:
    lines = common.run(
        common.BINARY, "eval", common.data("spider", "dev.json"), predictions(system), "--jsonl"
    ).stdout.splitlines()
    records = [json.loads(line) for line in lines]
    return [f"{sum(record[metric] for record in records) / len(records):.3f}" for metric in ("ex", "em")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--official", type=Path, required=True, help="a checkout of taoyds/test-suite-sql-eval")
    parser.add_argument("--python", default=sys.executable, help="a Python with nltk, sqlparse and tqdm")
    arguments = parser.parse_args()

    gold, official = common.data("spider", "dev_gold.sql"), {}
    with tempfile.TemporaryDirectory() as databases:
        # The official scorer lets predictions write, so it gets a copy.
        for name in {line.split("\t")[-1] for line in gold.read_text().splitlines()}:
            shutil.copytree(common.data("spider", "database", name), Path(databases, name))
        script = [arguments.python, "-W", "ignore", "-c", LAUNCHER, "--etype", "all", "--gold", gold, "--db", databases]
        for system in SYSTEMS:
            official[system] = common.run(
                *script, "--table", common.data("spider", "tables.json"), "--pred", predictions(system), folder=arguments.official
            )
            theirs, ours = official_totals(official[system].stdout), our_totals(system)
            common.require(theirs == ours, f"{system}: EX and EM are {ours}, officially {theirs}")

    rows = []
    for systems in [*([system] for system in SYSTEMS), SYSTEMS]:
        run = common.median(
            5, partial(common.run, common.BINARY, "eval", common.data("spider", "dev.json"), *map(predictions, systems))
        )
        seconds = sum(official[system].seconds for system in systems)
        cpu_seconds = sum(official[system].cpu_seconds for system in systems)
        name, target = (systems[0], "15x") if len(systems) == 1 else ("all five", "30x")
        times = [f"{value:.2f}" for value in (seconds, cpu_seconds, run.seconds, run.cpu_seconds)]
        rows.append([name, *times, f"{seconds / run.seconds:.1f}x", target])
    common.print_table(["Spider dev", "official s", "official CPU s", "textsql s", "textsql CPU s", "speed-up", "target"], rows)


if __name__ == "__main__":
    main()
