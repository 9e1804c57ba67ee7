"""Scoring ten candidates for each question of Spider dev, beside the official comparison called for each in one process."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import common

# It prints the verdicts, and then the seconds of the calls alone, which leave out the start of Python.
PEER = """
import json, sys, time
from exec_eval import eval_exec_match
examples = json.load(open(sys.argv[1]))
blocks = [block.splitlines() for block in open(sys.argv[2]).read().strip().split("\\n\\n")]
start = time.perf_counter()
verdicts = [
    [bool(eval_exec_match("{0}/{1}/{1}.sqlite".format(sys.argv[3], example["db_id"]), sql, example["query"], False, False, False)) for sql in block]
    for example, block in zip(examples, blocks, strict=True)
]
print(json.dumps([verdicts, time.perf_counter() - start]))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--official", type=Path, required=True, help="a checkout of taoyds/test-suite-sql-eval")
    parser.add_argument("--python", default=sys.executable, help="a Python with nltk, sqlparse and tqdm")
    arguments = parser.parse_args()

    questions = common.data("spider", "dev.json")
    candidates = common.data("candidates", "CycleSQL", "beam_outputs", "raw", "spider", "dailsql.dev.beam10.txt")
    with tempfile.TemporaryDirectory() as databases:
        # The official scorer lets predictions write, so it gets a copy.
        for name in {example["db_id"] for example in json.loads(questions.read_text())}:
            shutil.copytree(common.data("spider", "database", name), Path(databases, name))
        peer = common.run(
            arguments.python, "-W", "ignore", "-c", PEER, questions, candidates, databases, folder=arguments.official
        )
    verdicts, seconds = json.loads(peer.stdout)

    run = common.median(5, lambda: common.run(common.BINARY, "eval", questions, candidates, "--jsonl"))
    ours = [json.loads(line)["ex_candidates"] for line in run.stdout.splitlines()]
    common.require(ours == verdicts, "the verdicts are not the official ones")
    times = [f"{value:.2f}" for value in (seconds, peer.cpu_seconds, run.seconds, run.cpu_seconds)]
    common.print_table(
        ["Candidates", "official s", "official CPU s", "textsql s", "textsql CPU s", "speed-up", "target"],
        [[f"{sum(map(len, verdicts)):,}", *times, f"{seconds / run.seconds:.1f}x", "50x"]],
    )


if __name__ == "__main__":
    main()
