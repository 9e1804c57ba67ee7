"""Writes a Qwen2 model with random weights beside a copy of a tokenizer: SHAPE TOKENIZER OUT DEVICE."""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen2Config

SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads", "vocab_size")
SHAPES = {"7b": (3584, 18944, 28, 28, 4, 152064), "small": (128, 384, 3, 4, 2, 0)}

shape, source, out, device = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(source)
sizes = dict(zip(SIZES, SHAPES[shape], strict=True))
sizes["vocab_size"] = max(sizes["vocab_size"], len(tokenizer))
torch.manual_seed(0)
with torch.device(device):
    model = AutoModelForCausalLM.from_config(Qwen2Config(**sizes, eos_token_id=tokenizer.eos_token_id), dtype=torch.bfloat16)
model.save_pretrained(out)
tokenizer.save_pretrained(out)
