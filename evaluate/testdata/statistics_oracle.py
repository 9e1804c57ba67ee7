"""Answers with scikit-learn's and SciPy's figures for the samples on stdin."""

import json
import sys

from scipy import stats
from sklearn import metrics


def main() -> None:
    given = json.load(sys.stdin)
    labels, scores = given["labels"], given["scores"]
    kept = [score >= given["threshold"] for score in scores]
    wilson = stats.binomtest(given["hits"], given["count"]).proportion_ci(method="wilson")
    paired = stats.ttest_rel(given["first"], given["second"])
    figures = {
        "link_precision": metrics.precision_score(labels, kept),
        "link_recall": metrics.recall_score(labels, kept),
        "link_f1": metrics.f1_score(labels, kept),
        "roc_auc": metrics.roc_auc_score(labels, scores),
        "pr_auc": metrics.average_precision_score(labels, scores),
        "wilson_low": wilson.low,
        "wilson_high": wilson.high,
        "mcnemar": stats.binomtest(given["wins"], given["wins"] + given["losses"]).pvalue,
        "t_test": paired.pvalue,
        "difference_low": paired.confidence_interval().low,
    }
    json.dump({name: float(value) for name, value in figures.items()}, sys.stdout)


if __name__ == "__main__":
    main()
