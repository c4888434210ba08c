"""Finding the alphas worth trying: from the data's scale, until the loss has turned."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .scale import Scale

MOST_STRIDES = 60  # in each direction
GAIN, LEAST_GAIN = 1e-3, 1e-4  # as a share, and outright


class Outcome(NamedTuple):
    """An alpha's means over the folds."""

    loss: float
    score: float  # by the scorer that chooses
    is_sound: bool


Trial = Callable[[float], Outcome]


def _rounded(alpha: float) -> float:
    return float(f"{alpha:.2g}")


def _alphas(scale: Scale, direction: int) -> Iterator[float]:
    for stride in range(1, MOST_STRIDES):
        yield _rounded(scale.first_alpha * scale.stride ** (direction * stride))


def _is_above(score: float, other: float) -> bool:
    return score > other + GAIN * abs(other) + LEAST_GAIN


def _gains(new: Outcome, earlier: list[Outcome]) -> bool:
    """Tell whether the loss is falling, or the score is the best so far."""
    best = max(each.score for each in earlier)
    return _is_above(-new.loss, -earlier[-1].loss) or _is_above(new.score, best)


def _is_level(new: Outcome, earlier: list[Outcome], scale: Scale) -> bool:
    """Tell whether the loss is above its least by no more than luck could make it."""
    return new.loss <= (1 + scale.rise) * min(each.loss for each in earlier)


def _weaken(scale: Scale, first: Outcome, outcome_at: Trial) -> list[Outcome]:
    """Small columns come into play late, so the loss may fall after a flat stretch.

    It may even do so after a rise, if the large columns were noise or outliers.
    """
    seen, awaited = [first], scale.awaited(scale.first_alpha)
    for alpha in _alphas(scale, -1):
        new, awaited = outcome_at(alpha), min(awaited, scale.awaited(alpha))
        is_early = _is_level(new, seen, scale) and not scale.frees_all(alpha)
        may_gain = is_early or scale.grip(alpha) > awaited or _gains(new, seen)
        seen.append(new)
        is_over = new.loss < LEAST_GAIN or scale.is_spent(alpha) or not new.is_sound
        if is_over or not may_gain:
            break
    return seen


def _strengthen(scale: Scale, first: Outcome, outcome_at: Trial) -> None:
    """The loss is also flat where the penalty is far too weak, as with copied rows."""
    seen = [first]
    for alpha in _alphas(scale, 1):
        new = outcome_at(alpha)
        is_early = _is_level(new, seen, scale) and not scale.holds_all(alpha)
        if not (is_early or _gains(new, seen)):
            return
        seen.append(new)


def walk(scale: Scale, outcome_at: Trial) -> None:
    """Try weaker penalties while they may gain, then stronger ones if they may."""
    first = outcome_at(_rounded(scale.first_alpha))
    second = _weaken(scale, first, outcome_at)[1]
    is_beaten = _is_above(-second.loss, -first.loss) and second.score > first.score
    is_strongest = scale.l1_ratio > 0  # as it makes every weight zero
    if not (is_beaten or is_strongest):
        _strengthen(scale, first, outcome_at)
