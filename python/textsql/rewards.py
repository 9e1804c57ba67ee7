"""Execution rewards for TRL's GRPOTrainer and for verl."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from textsql._process import Error, Location
from textsql._scorer import FIELDS, Result, Scorer, absolute

# On a schema without rows nearly any query that runs is a match, so by default such a match must pass so many witnesses.
SCHEMA_WITNESSES = 8

# Rewards with equal options share a process, however often they are made or unpickled.
_shared_scorer = functools.cache(Scorer)


class Reward:
    """A reward function for TRL's GRPOTrainer, on the rows of `textsql labels --trainer trl`.

    match: the prediction gives the gold's rows.
    wrong: it gives other rows, on the database or on a witness.
    error: it fails, runs out of time or is not one read-only query.
    no_answer: the reply holds no SQL.
    gold_error: the gold fails. All the samples for that question get this value, so none gains on another.

    The other options are those of Scorer.
    """

    def __init__(
        self,
        databases: Location | Iterable[Location] | None = None,
        *,
        match: float = 1.0,
        wrong: float = 0.0,
        error: float = 0.0,
        no_answer: float = 0.0,
        gold_error: float = 0.0,
        rule: str | None = None,
        witnesses: int | None = None,
        timeout: float | str | None = None,
        max_rows: int | None = None,
    ) -> None:
        self.__name__ = "execution"  # in the trainer's logs
        self._values = {
            "match": match,
            "mismatch": wrong,
            "error": error,
            "timeout": error,
            "refused": error,
            "no_answer": no_answer,
            "gold_error": gold_error,
        }
        self._databases = absolute(databases)
        self._options: dict[str, Any] = {"rule": rule, "timeout": timeout, "max_rows": max_rows}
        self._witnesses = witnesses
        self._scorer(witnesses)

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float]:
        """Takes the data set's columns as TRL passes them: gold, and db_id or schema."""
        if "gold" not in columns:
            raise Error(f"the reward needs a column named gold, and was given: {', '.join(columns)}")
        given = {name: columns[name] for name in FIELDS if name in columns}
        given["prediction"] = [reply_text(completion) for completion in completions]
        if any(len(column) != len(completions) for column in given.values()):
            raise Error("the reward needs a cell of each column for each completion")
        return self.score([dict(zip(given, row)) for row in zip(*given.values())])

    def score(self, requests: Sequence[Mapping[str, Any]]) -> list[float]:
        """Returns the reward for each of Scorer's requests."""
        results = self._scorer(self._witnesses).score(requests)
        if self._witnesses is None:
            doubtful = [i for i, result in enumerate(results) if result["vacuous"] and requests[i].get("schema")]
            if doubtful:
                for i, result in zip(doubtful, self._scorer(SCHEMA_WITNESSES).score([requests[i] for i in doubtful])):
                    results[i] = result
        return [self._value(result) for result in results]

    def _scorer(self, witnesses: int | None) -> Scorer:
        return _shared_scorer(self._databases, witnesses=witnesses, **self._options)

    def _value(self, result: Result) -> float:
        if result["verdict"] == "gold_error":
            warnings.warn(f"a question cannot be rewarded: {result['reason']}", stacklevel=2)
        is_lucky = result["ex"] and not result.get("ex_witness", True)
        return float(self._values["mismatch" if is_lucky else result["verdict"]])


def reply_text(completion: str | Sequence[Mapping[str, Any]] | None) -> str | None:
    """A chat's completion is a list of messages, among which may be those of tools."""
    if completion is None or isinstance(completion, str):
        return completion
    replies = [message.get("content") for message in completion if message.get("role", "assistant") == "assistant"]
    content = replies[-1] if replies else None
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content


def compute_score(
    data_source: str, solution_str: str, ground_truth: Any, extra_info: Mapping[str, Any] | None = None, **options: Any
) -> float:
    """A custom reward function for verl, on the rows of `textsql labels --trainer verl`. The options are those of Reward."""
    return compute_scores([data_source], [solution_str], [ground_truth], [extra_info], **options)[0]


def compute_scores(
    data_sources: Iterable[str],
    solution_strs: Iterable[str],
    ground_truths: Iterable[Any],
    extra_infos: Iterable[Mapping[str, Any] | None],
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
    **options: Any,
) -> list[float]:
    """compute_score for verl's batch reward manager. verl adds the two unused arguments beside a reward model."""
    requests = [
        {**(extra_info or {}), "gold": gold, "prediction": reply}
        for reply, gold, extra_info in zip(solution_strs, ground_truths, extra_infos)
    ]
    return Reward(**options).score(requests)
