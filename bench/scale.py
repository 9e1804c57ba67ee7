"""Time and peak memory of the commands that need no tensors or database server, as one dimension of the input grows tenfold."""

import argparse
import asyncio
import json
import multiprocessing
import shlex
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import workload
from common import BINARY, Run, print_table, require, run
from llm import Server
from workload import Size

MODEL = "--llm replay --base-url {url} --no-cache --no-regeneration --pool pool.db --allow-same-split --retriever bm25"

# A command may read what an earlier one wrote.
COMMANDS = {
    "ingest": "ingest dev.json --out ingested",
    "labels": "labels dev.json --shard 0/1 --out shard.parquet",
    "labels --merge": "labels --merge shard.parquet --out merged.parquet",
    "eval --rule spider": "eval dev.json {systems} --rule spider --out scored",
    "eval --rule bird": "eval dev.json {systems} --rule bird --intervals --baseline s0",
    "eval --witnesses 1": "eval dev.json systems/s0.sql --rule strict --witnesses 1",
    "audit": "audit dev.json --against dev.json",
    "prepare": "prepare dev.json --out prepared",
    "synthesize": "synthesize database/d0/d0.sqlite --count {questions} --out pairs.jsonl",
    "compare": "compare scored scored",
    "report, LaTeX": "report scored --intervals --baseline s0 --out table.tex",
    "report, every format": "report scored --out report",
    "export": "export dev.json systems/s0.sql --format bird --out exported.json",
    "orm from-sql": "orm from-sql dev.json --out code.jsonl",
    "orm compile": "orm compile code.jsonl --to postgres --databases database --out compiled.jsonl",
    "orm classes": "orm classes database/d0/d0.sqlite",
    "transpile": "transpile dev.json --to mysql --out transpiled.jsonl",
    "bootstrap --no-llm": "bootstrap dev.json --no-llm --pool pool.db",
    "pool search": "pool search pool.db 'Which has each?' --retriever bm25",
    "predict, dialect": f"predict dev.json --method dialect --out dialect.jsonl {MODEL}",
    "predict, lexical": "predict dev.json --method lexical --out lexical.jsonl",
    "eval, link scores": "eval dev.json lexical.jsonl --intervals",
    "run": "run experiment.json --out experiment",
}

# These write JSON Lines in which a failure keeps its line, and would pass for speed.
OUTPUTS = ["code.jsonl", "compiled.jsonl", "transpiled.jsonl", "dialect.jsonl"]

CORE = ("labels", "eval --", "audit", "prepare", "synthesize", "orm", "transpile", "bootstrap")
ONE_DATABASE = Size(questions=200, databases=1)

# For each field of Size: the other fields, its values, and how the commands that it bears on begin.
DIMENSIONS = {
    "questions": (Size(), [1, 1000, 10_000], ("",)),
    "databases": (Size(), [20, 200], ("ingest", *CORE)),
    "tables": (replace(ONE_DATABASE, columns=10), [20, 200], (*CORE, "predict", "eval")),
    "columns": (replace(ONE_DATABASE, tables=1), [200, 2000], (*CORE, "predict", "eval")),
    "rows": (replace(ONE_DATABASE, questions=12, tables=2), [20_000, 200_000], CORE),
    "conditions": (Size(questions=200), [20, 200], CORE),
    "systems": (Size(), [2, 20], ("eval --rule", "compare", "report", "run")),
}


def lines(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


async def measure(folder: Path, size: Size, names: list[str], launcher: Executor) -> list[Run]:
    workload.build(folder, size)
    systems = [f"systems/s{i}.sql" for i in range(size.systems)]
    entries = [{"name": Path(path).stem, "predictions": path} for path in systems]
    (folder / "experiment.json").write_text(
        json.dumps({"datasets": {"dev": "dev.json"}, "grid": {"dataset": "dev"}, "systems": entries})
    )
    runs, server = [], Server({}, latency=0)
    async with await asyncio.start_server(server.serve, "127.0.0.1") as listener:
        url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
        for name in names:
            words = shlex.split(COMMANDS[name].format(systems=" ".join(systems), url=url, questions=size.questions))
            runs.append(await asyncio.wrap_future(launcher.submit(partial(run, BINARY, *words, folder=folder))))
            if name == "orm from-sql":
                examples = zip(json.loads((folder / "dev.json").read_text()), lines(folder / "code.jsonl"), strict=True)
                server.code = {example["question"]: record["code"] for example, record in examples}
    for path in filter(Path.exists, map(folder.joinpath, OUTPUTS)):
        require(sum(not record.get("error") for record in lines(path)) == size.questions, f"{path.name} has failures at {size}")
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=DIMENSIONS, help="grow only this dimension (repeatable)")
    # A child's peak memory starts at its parent's, so the commands are started by a process that holds no data.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as launcher:
        for dimension in parser.parse_args().only or DIMENSIONS:
            size, values, prefixes = DIMENSIONS[dimension]
            names, columns = [name for name in COMMANDS if name.startswith(prefixes)], []
            for value in values:
                with tempfile.TemporaryDirectory() as folder:
                    columns.append(asyncio.run(measure(Path(folder), replace(size, **{dimension: value}), names, launcher)))
            rows = []
            for name, *runs in zip(names, *columns, strict=True):
                cells = [f"{one.seconds:.2f} s, {one.peak_megabytes:.0f} MB" for one in runs]
                rows.append([name, *cells, f"{runs[-1].cpu_seconds / runs[-2].cpu_seconds:.1f}x"])
            print_table([dimension.capitalize(), *(f"{value:,}" for value in values), "Growth of CPU time"], rows)


if __name__ == "__main__":
    main()
