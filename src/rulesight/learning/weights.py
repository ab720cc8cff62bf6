"""Clause weights: from the truths of the targets' clauses to the chance of each class.

One clause decides an example, and gives its own class with the chance that is its weight. Where
several clauses of a class hold, the weightiest decides. Where none holds, the chances are those of
a last row, "otherwise". A doubtful truth shares the example out between these rows.

So the chances are a mixture, and expectation-maximisation finds the likeliest weights. On sure
facts that is counting.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

SHARPNESSES = 2.0 ** (np.arange(-6, 5) / 2)  # At the most, 4, a truth of 0.55 counts as 0.69.
MOST_ROUNDS, SETTLED = 60, 0.01  # in nats, gained by one round
LEAD = 1e-4  # of a predicted class that doubt has brought down to even odds


@dataclass(frozen=True)
class Weights:
    """Clause i gives the class ``classes[i]``. ``table`` is (clauses + 1, classes), with the
    chances where each clause decides, and then where none does.

    The odds of a truth count to the power ``sharpness``: over 1 where facts are more hesitant than
    they need be, and under 1 where they are overconfident.
    """

    classes: np.ndarray
    table: np.ndarray
    sharpness: float = 1.0

    @property
    def of_clauses(self) -> np.ndarray:
        """How often each clause is right where it decides."""
        return self.table[np.arange(len(self.classes)), self.classes]

    def shares(self, truths: np.ndarray) -> np.ndarray:
        """(examples, clauses) truths -> (examples, clauses + 1): how far each row decides."""
        truths = truths.astype(float)
        holds, fails = truths**self.sharpness, (1 - truths) ** self.sharpness
        firing, shares = holds / (holds + fails), np.zeros_like(truths)
        weightiest_first = np.argsort(-self.of_clauses, kind="stable")
        for label in np.unique(self.classes):
            own = weightiest_first[self.classes[weightiest_first] == label]
            shares[:, own] = np.diff(np.maximum.accumulate(firing[:, own], axis=1), prepend=0)
        ruled = shares.sum(1, keepdims=True)
        return np.hstack([shares / np.maximum(ruled, 1), np.maximum(1 - ruled, 0)])

    def chances(self, truths: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """(examples, classes), given each example's predicted class.

        Doubt brings the predicted class no lower than even odds with another. Only a clause that
        is mostly wrong does.
        """
        chances, rows = self.shares(truths) @ self.table, np.arange(len(truths))
        grounds = (truths > 0.5) & (self.classes == predicted[:, None])
        doubted = (self.shares(grounds) @ self.table).argmax(1) == predicted
        doubted &= chances.argmax(1) != predicted
        chances[rows, predicted] += doubted * (chances.max(1) - chances[rows, predicted] + LEAD)
        return chances / chances.sum(1, keepdims=True)


def learn_weights(
    truths: np.ndarray, classes: np.ndarray, labels: np.ndarray, class_count: int
) -> Weights:
    """The likeliest weights, from (examples, clauses) truths and each example's class.

    Predicates are too sure of what they were trained on, so where they can memorise, these should
    be other examples.
    """
    given = np.eye(class_count)[labels]
    prior = _prior(classes, given.mean(0))
    covers = np.hstack([truths > 0.5, (truths <= 0.5).all(1, keepdims=True)])
    counted = Weights(classes, _table(covers.T @ given, prior, classes))
    sure = ((truths == 0) | (truths == 1)).all()
    fitted = [
        _maximise(replace(counted, sharpness=float(sharpness)), truths, given, prior)
        for sharpness in ([1] if sure else SHARPNESSES)
    ]
    return max(fitted, key=lambda pair: pair[0])[1]


def _prior(classes: np.ndarray, class_shares: np.ndarray) -> np.ndarray:
    """Two imagined examples for each row. A clause is right in one and wrong in the other.

    Where no clause holds, one has the classes in their overall shares, and one in equal shares.
    """
    count = len(class_shares)
    own = np.eye(count)[classes]
    return np.vstack([own + (1 - own) / (count - 1), class_shares + 1 / count])


def _maximise(
    weights: Weights, truths: np.ndarray, given: np.ndarray, prior: np.ndarray
) -> tuple[float, Weights]:
    """The best table at this sharpness, and the logarithm of its posterior."""
    shares, table, earlier = weights.shares(truths), weights.table, -math.inf
    for _ in range(MOST_ROUNDS):
        likelihoods = ((shares @ table) * given).sum(1, keepdims=True)
        counts = table * (shares.T @ (given / likelihoods))
        table, fit = _table(counts, prior, weights.classes), np.log(likelihoods).sum()
        if abs(fit - earlier) < SETTLED:
            break
        earlier = fit
    posterior = (np.log(shares @ table) * given).sum() + (np.log(table) * prior).sum()
    return posterior - math.log(weights.sharpness) ** 2 / 2, replace(weights, table=table)


def _table(counts: np.ndarray, prior: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A clause has few mistakes, so their split among the other classes is smoothed further."""
    table = (counts + prior) / (counts + prior).sum(1, keepdims=True)
    own = np.eye(counts.shape[1])[classes]
    right, mistakes = own * table[:-1], (1 - own) * (counts[:-1] + 1)
    wrong = 1 - right.sum(1, keepdims=True)
    table[:-1] = right + wrong * mistakes / mistakes.sum(1, keepdims=True)
    return table
