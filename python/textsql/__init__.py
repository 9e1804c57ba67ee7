"""Text-to-SQL training data, scores and execution rewards. The textsql binary does the work."""

from textsql._commands import evaluate, labels
from textsql._process import Error
from textsql._scorer import Result, Scorer
from textsql.rewards import Reward, compute_score, compute_scores

__all__ = ["Error", "Result", "Reward", "Scorer", "compute_score", "compute_scores", "evaluate", "labels"]
