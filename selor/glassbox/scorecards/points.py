"""The points of given rules: a logistic or linear regression with a ridge, and none below 0."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

_RIDGE = 0.7  # as if so many rows of noise-free targets said that each rule is worth nothing
_RIDGE_A_ROW = 0.0001  # more for a wide rule, or two would cancel each other with large points
_STEPS, _SETTLED = 25, 0.5  # Newton's, which end once they gain under so many nats
_LEAST_VARIANCE = 1e-4  # of standardised targets, so that an exact fit has a finite likelihood


def ridges(supports: np.ndarray) -> np.ndarray:
    return _RIDGE + _RIDGE_A_ROW * supports


@dataclass(frozen=True)
class Response:
    """The rows' targets, 0 and 1 or standardised, and their weights, whose mean is 1."""

    y: np.ndarray
    weights: np.ndarray
    regression: bool

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.y[rows], self.weights[rows], self.regression)

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Each row's weighted log loss, or half its squared error."""
        if self.regression:
            return self.weights * (self.y - scores) ** 2 / 2
        return self.weights * (np.log1p(np.exp(-np.abs(scores))) + scores.clip(0) - self.y * scores)

    def slopes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minus the gradient of each row's loss, and its curvature."""
        if self.regression:
            return self.weights * (self.y - scores), self.weights
        risks = expit(scores)
        return self.weights * (self.y - risks), self.weights * risks * (1 - risks)

    def unit(self, scores: np.ndarray) -> float:
        """The loss that amounts to one nat."""
        return max(2 * self.losses(scores).mean(), _LEAST_VARIANCE) if self.regression else 1.0


@dataclass(frozen=True)
class PointsFit:
    """Its first rule is "always", whose points are the intercept and may be negative."""

    holds: np.ndarray  # (rules, rows) as 0 and 1, in single precision for speed
    response: Response
    points: np.ndarray
    scores: np.ndarray  # (rows,)
    hessian: np.ndarray  # (rules, rules), with the ridge
    strength: float  # of the ridge, which is weak where there is little noise
    loss: float

    @classmethod
    def of(cls, holds: np.ndarray, response: Response, start: np.ndarray) -> Self:
        points, scores = start, _summed(start, holds)
        strength = min(1.0, response.unit(scores))
        pulls = np.append(1e-6, strength * ridges(holds[1:].sum(axis=1)))

        def loss_of(points: np.ndarray, scores: np.ndarray) -> float:
            return float(response.losses(scores).sum() + pulls @ points**2 / 2)

        loss = loss_of(points, scores)
        for _ in range(_STEPS):
            slopes, curvatures = response.slopes(scores)
            scaled = holds * np.sqrt(curvatures, dtype=np.float32)
            hessian = scaled @ scaled.T + np.diag(pulls)
            gradient = holds @ slopes.astype(np.float32) - pulls * points
            step = _best_points(hessian, hessian @ points + gradient) - points
            change, before = _summed(step, holds), loss
            for share in 0.5 ** np.arange(8):
                tried = points + share * step, scores + share * change
                if (lower := loss_of(*tried)) < loss:
                    (points, scores), loss = tried, lower
                    break
            if response.regression or before - loss < _SETTLED:
                break
        return cls(holds, response, points, scores, hessian, strength, loss)

    @cached_property
    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """As `Response.slopes`, in single precision."""
        first, second = self.response.slopes(self.scores)
        return first.astype(np.float32), second.astype(np.float32)

    @cached_property
    def unit(self) -> float:
        return self.response.unit(self.scores)

    def gains(self, holds: np.ndarray, supports: np.ndarray) -> np.ndarray:
        """About the nats that each further rule would gain, once all points are fitted anew."""
        slopes, curvatures = self.slopes
        shared = ((holds * curvatures) @ self.holds.T).astype(np.float64)
        overlaps = linalg.solve(self.hessian, shared.T, assume_a="pos").T
        new = (shared[:, 0] - (shared * overlaps).sum(axis=1)).clip(0)
        # What only the ridge keeps from the card's own rules is no news, or a part of one would
        # earn points by sharing its load.
        news = holds @ slopes - overlaps @ (self.holds @ slopes)
        return news.clip(0) ** 2 / (2 * (new + self.strength * ridges(supports)) * self.unit)


def _summed(points: np.ndarray, holds: np.ndarray) -> np.ndarray:
    return (points.astype(np.float32) @ holds).astype(np.float64)


def _best_points(hessian: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """The minimum of a quadratic, where only the first number may be negative."""
    shares = hessian[0, 1:] / hessian[0, 0]
    points = np.zeros(0)
    if len(shares):
        root = linalg.cholesky(hessian[1:, 1:] - np.outer(shares, hessian[0, 1:]))
        aim = linalg.solve_triangular(root, pulls[1:] - shares * pulls[0], trans="T")
        points = optimize.nnls(root, aim)[0]
    return np.append(pulls[0] / hessian[0, 0] - shares @ points, points)
