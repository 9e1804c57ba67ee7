"""Embedding Spider dev questions against sentence-transformers, and top-8 search by BM25 against bm25s."""

import argparse
import json
import os
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bm25s
import numpy
from common import ROOT, data, print_table, require, run, variable


def unit(rows: Any) -> Any:
    return (rows / numpy.linalg.norm(rows, axis=1, keepdims=True)).astype(numpy.float32)


def terms(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text.lower())
    return words + [f"{first} {second}" for first, second in zip(["^", *words], words, strict=False)]


def bm25_row(ours: Callable[[object], Any], queries: list[str]) -> list[object]:
    texts = [example["question"] for example in json.loads(data("spider", "train_spider.json").read_text())]
    our = ours({"Texts": texts + queries, "Queries": len(queries)})
    peer = bm25s.BM25(k1=1.2, b=0.75)
    peer.index([terms(text) for text in texts], show_progress=False)
    start = time.process_time()
    _, their_scores = peer.retrieve([terms(query) for query in queries], k=8, show_progress=False)
    seconds = time.process_time() - start
    found = numpy.reshape(our["Answer"], (-1, 8))
    our_scores = [peer.get_scores(terms(query))[rows] for query, rows in zip(queries, found, strict=True)]
    require(numpy.allclose(our_scores, their_scores, rtol=1e-4), "BM25 finds different questions")
    return [f"{len(texts):,} questions, against bm25s", *timings(our, seconds, len(queries))]


def timings(our: Any, their_seconds: float, queries: int) -> list[str]:
    times = [f"{1000 * total / queries:.2f} ms" for total in (our["CPUSeconds"], their_seconds)]
    return [*times, f"{their_seconds / our['CPUSeconds']:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--questions", type=int, default=1034)
    arguments = parser.parse_args()
    python = variable("TEXTSQL_TORCH_PYTHON", "a Python that has sentence-transformers")
    texts = [example["question"] for example in json.loads(data("spider", "dev.json").read_text())][: arguments.questions]
    with tempfile.TemporaryDirectory() as folder:
        job, program = Path(folder, "job.json"), Path(folder, "retriever")
        run("go", "build", "-o", program, "./bench/retriever", folder=ROOT)

        def ours(request: object) -> Any:
            job.write_text(json.dumps(request))
            return json.loads(run(program, job).stdout)

        our = ours(
            {"Model": arguments.model, "Texts": texts, "Hardware": {"Device": arguments.device, "Threads": arguments.threads}}
        )
        their = json.loads(run(python, ROOT / "bench" / "peers" / "sentence_embed.py", job).stdout)
        real = unit(numpy.array(our["Answer"]))
        cosine = (real * unit(numpy.array(their["Answer"]))).sum(axis=1).min()
        require(cosine >= 0.9999, f"the lowest cosine is {cosine}")
        ratios = [f"{their[measure] / our[measure]:.2f}x" for measure in ("Seconds", "CPUSeconds")]
        row = [len(texts), f"{cosine:.6f}", f"{our['Seconds']:.1f} s", f"{their['Seconds']:.1f} s", *ratios]
        print_table(["Questions", "Lowest cosine", "textsql", "sentence-transformers", "Speed-up", "In CPU time"], [row])

        print_table(["One search among", "textsql", "The peer", "Speed-up"], [bm25_row(ours, texts)])


if __name__ == "__main__":
    main()
