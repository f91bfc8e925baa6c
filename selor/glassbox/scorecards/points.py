"""Fit the points of a scorecard whose rules are already chosen.

Each rule is a feature that is 1 on the rows that it covers and 0 elsewhere. The points are the
coefficients of a logistic regression on these features, or of a linear regression for a numeric
target. A ridge penalty pulls them towards 0, and only the intercept may be negative, so all rules
push the same way. Newton's method finds them, with non-negative least squares at each step.
`fitting.py` then shrinks them by a factor chosen on held-out rows, and rounds them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

# The ridge penalty pulls each rule's points towards 0. It grows with the rows that a rule covers,
# because two wide rules could otherwise get large points that cancel each other.
_RIDGE, _RIDGE_PER_ROW = 0.7, 0.0001
_MAX_STEPS, _TOLERANCE = 25, 0.5  # Newton's method stops once a step gains fewer nats than this
_MIN_VARIANCE = 1e-4  # of standardised targets, so that an exact fit has a finite likelihood


def ridges(supports: np.ndarray) -> np.ndarray:
    return _RIDGE + _RIDGE_PER_ROW * supports


@dataclass(frozen=True)
class Response:
    """The targets (0 and 1, or standardised) and the row weights, whose mean is 1."""

    y: np.ndarray
    weights: np.ndarray
    regression: bool

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.y[rows], self.weights[rows], self.regression)

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Return each row's weighted log loss or, in regression, half its squared error."""
        if self.regression:
            return self.weights * (self.y - scores) ** 2 / 2
        return self.weights * (np.log1p(np.exp(-np.abs(scores))) + scores.clip(0) - self.y * scores)

    def slopes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the negative gradient and the second derivative of each row's loss."""
        if self.regression:
            return self.weights * (self.y - scores), self.weights
        risks = expit(scores)
        return self.weights * (self.y - risks), self.weights * risks * (1 - risks)

    def unit(self, scores: np.ndarray) -> float:
        """Return the loss that equals one nat: 1, or in regression the residual variance."""
        return max(2 * self.losses(scores).mean(), _MIN_VARIANCE) if self.regression else 1.0


@dataclass(frozen=True)
class PointsFit:
    """The fitted points of some rules. The first is "always", whose points are the intercept."""

    holds: np.ndarray  # (rules, rows) as 0 and 1, in single precision for speed
    response: Response
    points: np.ndarray
    scores: np.ndarray  # (rows,)
    hessian: np.ndarray  # (rules, rules), with the ridge
    strength: float  # scales the ridge, which is weak where there is little noise
    loss: float

    @classmethod
    def of(cls, holds: np.ndarray, response: Response, start: np.ndarray) -> Self:
        points, scores = start, _total_points(start, holds)
        strength = min(1.0, response.unit(scores))
        ridge = np.append(1e-6, strength * ridges(holds[1:].sum(axis=1)))

        def loss_of(points: np.ndarray, scores: np.ndarray) -> float:
            return float(response.losses(scores).sum() + ridge @ points**2 / 2)

        loss = loss_of(points, scores)
        for _ in range(_MAX_STEPS):
            slopes, curvatures = response.slopes(scores)
            scaled = holds * np.sqrt(curvatures, dtype=np.float32)
            hessian = scaled @ scaled.T + np.diag(ridge)
            gradient = holds @ slopes.astype(np.float32) - ridge * points
            step = _best_points(hessian, hessian @ points + gradient) - points
            change, before = _total_points(step, holds), loss
            for step_size in 0.5 ** np.arange(8):
                tried = points + step_size * step, scores + step_size * change
                if (new_loss := loss_of(*tried)) < loss:
                    (points, scores), loss = tried, new_loss
                    break
            if response.regression or before - loss < _TOLERANCE:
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
        """Estimate the nats that each candidate rule would gain if all points were refitted."""
        slopes, curvatures = self.slopes
        cross = ((holds * curvatures) @ self.holds.T).astype(np.float64)
        overlaps = linalg.solve(self.hessian, cross.T, assume_a="pos").T
        curvature = (cross[:, 0] - (cross * overlaps).sum(axis=1)).clip(0)
        # The ridge keeps the card's rules a little short of their best points. Subtract that
        # shortfall, or a near copy of such a rule would seem to gain by making up for it.
        gradient = holds @ slopes - overlaps @ (self.holds @ slopes)
        curvature = curvature + self.strength * ridges(supports)
        return gradient.clip(0) ** 2 / (2 * curvature * self.unit)


def _total_points(points: np.ndarray, holds: np.ndarray) -> np.ndarray:
    return (points.astype(np.float32) @ holds).astype(np.float64)


def _best_points(hessian: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Minimise `x @ hessian @ x / 2 - linear @ x`, where only `x[0]` may be negative."""
    ratios = hessian[0, 1:] / hessian[0, 0]
    points = np.zeros(0)
    if len(ratios):
        root = linalg.cholesky(hessian[1:, 1:] - np.outer(ratios, hessian[0, 1:]))
        target = linalg.solve_triangular(root, linear[1:] - ratios * linear[0], trans="T")
        points = optimize.nnls(root, target)[0]
    return np.append(linear[0] / hessian[0, 0] - ratios @ points, points)
