"""Transformers' side of bench/generate.py: batched generate, with the prompts sorted by length.

It reads a job with prompts as text, writes the same job with token ids for our side, and prints its results.
"""

import json
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

path = Path(sys.argv[1])
job = json.loads(path.read_text())
options, hardware = job["Options"], job["Hardware"]
torch.set_num_threads(hardware["Threads"])
tokenizer = AutoTokenizer.from_pretrained(job["Model"], padding_side="left")
dtype = torch.bfloat16 if hardware["DType"] == "bf16" else torch.float32
model = AutoModelForCausalLM.from_pretrained(job["Model"], dtype=dtype).to(hardware["Device"])


def encode(text: str) -> list[int]:
    chat = tokenizer.apply_chat_template([{"role": "user", "content": text}], tokenize=False, add_generation_prompt=True)
    return list(tokenizer.encode(chat + "```sql\n" + job["Opening"]))


job["Workloads"] = [[encode(text) for text in texts] for texts in job["Workloads"]]
ends = [token for text, token in tokenizer.get_vocab().items() if ";" in text or "```" in text]
options["Stop"] = [tokenizer.eos_token_id, *ends]
path.write_text(json.dumps(job))

results = []
for prompts in job["Workloads"]:
    start, cpu_start = time.perf_counter(), time.process_time()
    order = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
    answers: list[list[int]] = [[] for _ in prompts]
    for first in range(0, len(order), options["BatchSize"]):
        batch = order[first : first + options["BatchSize"]]
        inputs = tokenizer.pad({"input_ids": [prompts[index] for index in batch]}, return_tensors="pt").to(model.device)
        output = model.generate(
            **inputs,
            max_new_tokens=options["MaxTokens"],
            do_sample=False,
            repetition_penalty=1.0,
            eos_token_id=options["Stop"],
            pad_token_id=tokenizer.eos_token_id,
        )
        for index, tokens in zip(batch, output[:, inputs["input_ids"].shape[1] :].tolist(), strict=True):
            answers[index] = [token for token in tokens if token not in options["Stop"]]
    results.append({"Seconds": time.perf_counter() - start, "CPUSeconds": time.process_time() - cpu_start, "Answers": answers})
json.dump(results, sys.stdout)
