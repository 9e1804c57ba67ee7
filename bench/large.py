"""The largest inputs: peak memory of `eval` on a million questions, and CPU time from 1,600 to 16,000 databases."""

import argparse
import multiprocessing
import resource
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import workload
from common import BINARY, Run, print_table, run
from workload import Size

# Far fewer than the databases, so that a command that leaves them open fails.
OPEN_FILES = 256

BY_DATABASES = {
    "transpile": "transpile dev.json --to postgres --out transpiled.jsonl",
    "eval": "eval dev.json systems/s0.sql systems/s1.sql --out scored",
    "report": "report scored --out report.html",
}


def measure(size: Size, lines: list[str], builder: Executor) -> list[Run]:
    with tempfile.TemporaryDirectory() as folder:
        builder.submit(workload.build, Path(folder), size).result()
        return [run(BINARY, *line.split(), folder=Path(folder)) for line in lines]


def questions(builder: Executor) -> None:
    size = Size(questions=1_000_000, rows=20, systems=1)
    [scored] = measure(size, ["eval dev.json systems/s0.sql --rule strict --out scored"], builder)
    print_table(["A million questions", "s", "peak MB"], [["eval", f"{scored.seconds:.0f}", f"{scored.peak_megabytes:.0f}"]])


def databases(builder: Executor) -> None:
    sizes = [Size(questions=count, databases=count, tables=2, rows=20) for count in (1600, 16_000)]
    few, many = (measure(size, list(BY_DATABASES.values()), builder) for size in sizes)
    rows = []
    for name, small, large in zip(BY_DATABASES, few, many, strict=True):
        cells = [f"{one.cpu_seconds:.2f} CPU s, {one.peak_megabytes:.0f} MB" for one in (small, large)]
        rows.append([name, *cells, f"{large.cpu_seconds / small.cpu_seconds:.1f}x"])
    print_table(["Databases", "1,600", "16,000", "Growth of CPU time"], rows)


def main() -> None:
    jobs = {"questions": questions, "databases": databases}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=jobs, help="run only this part (repeatable)")
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    # A child's peak memory starts at its parent's, so another process builds the data.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as builder:
        for name in parser.parse_args().only or jobs:
            jobs[name](builder)


if __name__ == "__main__":
    main()
