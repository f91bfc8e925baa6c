"""Scores of predictions. Classes are numbers, and every score is a fraction."""

import numpy as np
from sklearn import metrics

_BINS = 10


def macro_f1(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    options = {"average": "macro", "zero_division": 0, "sample_weight": weights}
    return float(metrics.f1_score(truth, predicted, **options))


def paper_pr_auc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Return the paper's "AUC": the trapezoid under the precision-recall curve of hard labels."""
    precision, recall, _ = metrics.precision_recall_curve(truth, predicted.astype(float))
    return float(metrics.auc(recall, precision))


def calibration_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * _BINS).astype(int), _BINS - 1)


def calibration_error(right: np.ndarray, confidence: np.ndarray) -> float:
    """Return the gap between accuracy and confidence in ten equal-width bins, weighted by rows."""
    gaps = np.bincount(calibration_bins(confidence), weights=right - confidence)
    return float(np.abs(gaps).sum() / len(right))


def classification_scores(
    truth: np.ndarray,
    probabilities: np.ndarray,
    positive: int = 1,
    weights: np.ndarray | None = None,
) -> dict[str, float]:
    """Return macro F1, the calibration error, and three ranking scores.

    The ranking scores are those of `positive` for two classes, and the classes' mean for more.
    A class that is absent from `truth`, or is all of it, has no ranking score. The rows'
    `weights` count in macro F1, ROC-AUC and average precision.
    """
    predicted = probabilities.argmax(axis=1)
    classes = [positive] if probabilities.shape[1] == 2 else list(range(probabilities.shape[1]))
    ranked = [
        (
            metrics.roc_auc_score(truth == c, probabilities[:, c], sample_weight=weights),
            metrics.average_precision_score(truth == c, probabilities[:, c], sample_weight=weights),
            paper_pr_auc(truth == c, predicted == c),
        )
        for c in classes
        if 0 < (truth == c).sum() < len(truth)
    ]
    means = np.mean(ranked or [(np.nan, np.nan, np.nan)], axis=0)
    roc_auc, average_precision, pr_auc = means.tolist()
    return {
        "macro_f1": macro_f1(truth, predicted, weights),
        "roc_auc": roc_auc,
        "average_precision": average_precision,
        "paper_pr_auc": pr_auc,
        "ece": calibration_error(predicted == truth, probabilities.max(axis=1)),
    }
