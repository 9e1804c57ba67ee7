"""Trains a model with TRL's GRPOTrainer on whether its SQL gives the gold's rows.

    pip install trl
    textsql demo
    python grpo.py out/demo/questions.jsonl out/demo/database

The defaults are small enough for a CPU. They show that the parts fit, and teach the model little.
"""

import argparse

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import textsql


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions")
    parser.add_argument("databases", nargs="?", help="the folder of databases, unless the rows carry their schemas")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--samples", type=int, default=4, help="the replies to each question")
    parser.add_argument("--max-tokens", type=int, default=48)
    parser.add_argument("--out", default="out/grpo")
    options = parser.parse_args()

    rows = textsql.labels(options.questions, databases=options.databases, trainer="trl")
    # A little for SQL at all, and more for SQL that runs, gives a weak model something to climb.
    reward = textsql.Reward(options.databases, match=1.0, wrong=0.1, error=0.0, no_answer=-0.1, witnesses=4, timeout=5)
    has_gpu = torch.cuda.is_available()
    settings = GRPOConfig(
        output_dir=options.out,
        max_steps=options.steps,
        num_generations=options.samples,
        per_device_train_batch_size=options.samples,
        max_completion_length=options.max_tokens,
        logging_steps=1,
        report_to="none",
        use_cpu=not has_gpu,
        bf16=has_gpu,
        gradient_checkpointing=has_gpu,
        save_strategy="no",
    )
    trainer = GRPOTrainer(options.model, reward_funcs=reward, args=settings, train_dataset=Dataset.from_list(rows))
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main()
