"""A linear-chain conditional random field for one field, as plain data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from operator import mul
from typing import Any

from warcport_harvest.learn.fields.tokens import Fragment

#: A token is outside, or begins, is inside or is the last of a value, or is a whole one.
LABELS = OUTSIDE, BEGINS, INSIDE, LAST, WHOLE = range(5)
_UNFINISHED = (BEGINS, INSIDE)
_LEAST_CHANCE = 0.005
#: No score is so far below another that both could not be told from nothing.
_MAX_LEAD = 60.0


def labels_of(size: int, fragments: Iterable[Fragment]) -> list[int]:
    """Of fragments that overlap, the first counts."""
    labels = [OUTSIDE] * size
    for start, end in fragments:
        if not any(labels[start:end]):
            inner = [INSIDE] * (end - start - 2)
            labels[start:end] = [BEGINS, *inner, LAST] if end - start > 1 else [WHOLE]
    return labels


@dataclass
class Crf:
    #: By feature, its weight for each label.
    weights: dict[int, list[float]]
    #: The weight of each label after each.
    transitions: list[list[float]]

    def chances(self, features: list[list[int]]) -> dict[Fragment, float]:
        """The probability of each fragment that has one to speak of, by forward-backward."""
        steps = [
            [
                math.exp(weight) * ((one in _UNFINISHED) == (then in (INSIDE, LAST)))
                for then, weight in enumerate(row)
            ]
            for one, row in enumerate(self.transitions)
        ]
        into, fits = list(zip(*steps, strict=True)), list(map(self._fit, features))
        forward, last = [], [float(label == OUTSIDE) for label in LABELS]
        for fit in fits:  # Each is scaled so that its sum is 1, and the scale is kept in `fits`.
            last = [own * sum(map(mul, last, row)) for own, row in zip(fit, into, strict=True)]
            total = sum(last)
            fit[:], last = [own / total for own in fit], [one / total for one in last]
            forward.append(last)
        ending = [float(label not in _UNFINISHED) for label in LABELS]
        backward = [[one / sum(map(mul, last, ending)) for one in ending]]
        for fit in reversed(fits[1:]):
            ahead = list(map(mul, fit, backward[-1]))
            backward.append([sum(map(mul, row, ahead)) for row in steps])
        backward.reverse()
        found = {}
        for start, here in enumerate(forward):
            found[start, start + 1] = here[WHOLE] * backward[start][WHOLE]
            label, weight, n = BEGINS, here[BEGINS], start
            while n + 1 < len(fits) and weight * backward[n][label] >= _LEAST_CHANCE:
                n += 1
                closing = steps[label][LAST] * fits[n][LAST] * backward[n][LAST]
                found[start, n + 1] = weight * closing
                label, weight = INSIDE, weight * steps[label][INSIDE] * fits[n][INSIDE]
        return {fragment: min(p, 1) for fragment, p in found.items() if p >= _LEAST_CHANCE}

    def _fit(self, features: list[int]) -> list[float]:
        rows = filter(None, map(self.weights.get, features))
        scores = list(map(sum, zip([0.0] * len(LABELS), *rows, strict=True)))
        top = max(scores)
        return [math.exp(max(score - top, -_MAX_LEAD)) for score in scores]

    def as_data(self) -> dict[str, Any]:
        return {"weights": sorted(self.weights.items()), "transitions": self.transitions}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Crf":
        return cls(dict(data["weights"]), data["transitions"])
