"""Embedding Spider dev questions against sentence-transformers, and exact top-8 search on one core against NumPy and bm25s."""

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
from threadpoolctl import threadpool_limits

QUERIES = 100


def unit(rows: Any) -> Any:
    return (rows / numpy.linalg.norm(rows, axis=1, keepdims=True)).astype(numpy.float32)


def search_row(ours: Callable[[object], Any], path: Path, vectors: Any, queries: Any) -> list[object]:
    numpy.vstack([vectors, queries]).tofile(path)
    our = ours({"Vectors": str(path), "Width": vectors.shape[1], "Queries": len(queries)})
    with threadpool_limits(1):
        start = time.process_time()
        found = []
        for query in queries:
            scores = vectors @ query
            best = numpy.argpartition(-scores, 8)[:8]
            found.append(best[numpy.argsort(-scores[best])])
        seconds = time.process_time() - start
    # Scores are compared, since rounding may swap two rows that all but tie.
    our_scores, their_scores = (
        numpy.einsum("qkw,qw->qk", vectors[numpy.reshape(rows, (-1, 8))], queries) for rows in (our["Answer"], found)
    )
    require(numpy.allclose(our_scores, their_scores, rtol=0, atol=1e-6), "the searches find different rows")
    return [f"{len(vectors):,} vectors of {vectors.shape[1]}, against NumPy", *timings(our, seconds, len(queries))]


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

        # Blends of real embeddings lie in clusters, as a pool's do. A projection gives them the width of larger models.
        random, rows = numpy.random.default_rng(0), []
        for count, width in ((10_000, 384), (10_000, 1024), (100_000, 384), (100_000, 1024)):
            projected = unit(real @ random.normal(size=(real.shape[1], width)))
            first, second = random.integers(len(real), size=(2, count + QUERIES))
            blends = unit(2 * projected[first] + projected[second])
            rows.append(search_row(ours, Path(folder, "vectors"), blends[:count], blends[count:]))
        print_table(["One search among", "textsql", "The peer", "Speed-up"], [*rows, bm25_row(ours, texts)])


if __name__ == "__main__":
    main()
