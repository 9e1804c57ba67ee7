"""Checks a Parquet file of labels with pyarrow, datasets and tokenizers, against its JSON Lines twin."""

import json
import sys
from pathlib import Path

import datasets
import pyarrow.parquet
from tokenizers import Tokenizer

parquet, lines, model, cache = sys.argv[1:]
rows = [json.loads(line) for line in Path(lines).read_text(encoding="utf-8").splitlines()]
assert pyarrow.parquet.read_table(parquet).to_pylist() == rows
assert datasets.Dataset.from_parquet(parquet, cache_dir=cache).to_list() == rows
assert datasets.Dataset.from_json(lines, cache_dir=cache).to_list() == rows

tokenizer = Tokenizer.from_pretrained(model)
for row in rows:
    ids = row["input_ids"]
    assert tokenizer.encode(row["prompt"]).ids == ids
    assert [at for at, token in enumerate(ids) if token == tokenizer.token_to_id("<|im_end|>")] == row["marker_positions"]
    for in_bytes, in_tokens in zip(row["spans"], row["token_spans"], strict=True):
        text = row["prompt"].encode()[in_bytes["start"] : in_bytes["end"]].decode()
        assert tokenizer.decode(ids[in_tokens["start"] : in_tokens["end"]], skip_special_tokens=False).strip() == text.strip()
print(len(rows))
