"""Saves a folder's vocabulary as a tokenizer.json, and prints what its chat template makes of one question."""

import json
import sys

from transformers import AutoTokenizer

source, out, question = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(source)
tokenizer.save_pretrained(out)
messages = [{"role": "user", "content": question}]
json.dump(tokenizer.apply_chat_template(messages, add_generation_prompt=True, enable_thinking=False), sys.stdout)
