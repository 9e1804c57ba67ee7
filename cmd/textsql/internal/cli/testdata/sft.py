"""Trains a tiny random model for a few steps on a chat file as it is, and reads a file for verl as verl does."""

import sys

from datasets import load_dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import SFTConfig, SFTTrainer

name, chat, verl, folder = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(name)
config = LlamaConfig(vocab_size=len(tokenizer), hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
rows = load_dataset("json", data_files=chat, split="train", cache_dir=folder)
settings = SFTConfig(
    folder,
    max_steps=3,
    per_device_train_batch_size=1,
    learning_rate=0.05,
    logging_steps=1,
    use_cpu=True,
    bf16=False,
    save_strategy="no",
)
trainer = SFTTrainer(LlamaForCausalLM(config), settings, train_dataset=rows, processing_class=tokenizer)
trainer.train()
losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
assert len(losses) == 3 and losses[-1] < losses[0], losses
text = tokenizer.decode(trainer.train_dataset[0]["input_ids"])
assert all(message["content"] in text for message in rows[0]["messages"]), text
last = tokenizer.decode(trainer.train_dataset[len(rows) - 1]["input_ids"])
assert rows[-1]["error"] and "Which?" in last and "broken" not in last and "assistant" not in last, last

row = load_dataset("parquet", data_files=verl, split="train", cache_dir=folder)[0]
assert row["prompt"] == [rows[0]["messages"][1]], row
assert row["reward_model"]["ground_truth"] == rows[0]["messages"][2]["content"], row
assert row["extra_info"]["db_id"] == rows[0]["db_id"], row
