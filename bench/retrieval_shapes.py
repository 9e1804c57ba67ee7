"""How often a retrieved demonstration has the gold's query shape, on held-out databases of Spider train.

It measures no time. Each encoder embeds 6,889 questions under each mask, which takes minutes on a CPU.
"""

import argparse
import json
import tempfile
from pathlib import Path

from common import BINARY, ROOT, data, print_table, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("retrievers", nargs="*", default=["bm25", "sentence-transformers/all-MiniLM-L6-v2"])
    parser.add_argument("--cache", default="", help="a folder that keeps the embeddings between runs")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        pool, job, program = Path(folder, "pool.db"), Path(folder, "job.json"), Path(folder, "retriever")
        run("go", "build", "-o", program, "./bench/retriever", folder=ROOT)
        run(BINARY, "bootstrap", data("spider", "train_spider.json"), "--pool", pool, "--no-llm")
        for model in arguments.retrievers:
            for mask in ("none", "values", "all"):
                job.write_text(json.dumps({"Pool": str(pool), "Model": model, "Mask": mask, "Cache": arguments.cache}))
                counts = json.loads(run(program, job).stdout)
                rows.append(
                    [model, mask, *(f"{counts[name] / counts['Questions']:.1%}" for name in ("First", "Any", "Available"))]
                )
    print_table(["Retriever", "Mask", "The first has it", "One of 8 has it", "The pool has it"], rows)


if __name__ == "__main__":
    main()
