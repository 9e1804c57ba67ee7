"""The peer of bench/retrieval.py: sentence-transformers, on the job file that bench/retriever reads."""

import json
import sys
import time
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

job = json.loads(Path(sys.argv[1]).read_text())
torch.set_num_threads(job["Hardware"]["Threads"])
model = SentenceTransformer(job["Model"], device=job["Hardware"]["Device"])
model.encode(job["Texts"][:8])
start, start_cpu = time.perf_counter(), time.process_time()
vectors = model.encode(job["Texts"])
json.dump(
    {"Seconds": time.perf_counter() - start, "CPUSeconds": time.process_time() - start_cpu, "Answer": vectors.tolist()},
    sys.stdout,
)
