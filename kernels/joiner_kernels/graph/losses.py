"""Losses of one true answer against its negatives.

A coefficient is minus the derivative of the loss by a score.
"""

from typing import NamedTuple

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import NEVER, ONE, Lanes, Real
from joiner_kernels.row import (
    above,
    exp,
    largest,
    load,
    log,
    maximum,
    sigmoid,
    softplus,
    store,
    total,
    zero,
)
from joiner_kernels.tables import LANES, Floats

LOSSES = ("logistic", "margin", "adversarial", "softmax")
LOGISTIC, MARGIN, ADVERSARIAL, SOFTMAX = range(4)


class Loss(NamedTuple):
    """With s for the true score, n for the negatives' and γ for the margin:

    logistic     -log σ(γ + s) - Σ log σ(-γ - n)
    margin       mean max(0, γ - s + n)
    adversarial  -log σ(γ + s) - Σ softmax(α n) log σ(-γ - n), the softmax held constant
    softmax      -log [e^αs / (e^αs + Σ e^α(n + γ))] / α
    """

    kind: int
    margin: Real
    sharpness: Real  # α


@inlined
def weigh(loss: Loss, score: Real, negatives: Floats, count: Real, coefficients: Floats) -> Real:
    """Write the negatives' coefficients, and return that of the true answer."""
    true, mass = zero(coefficients) + score, zero(coefficients)

    if loss.kind == LOGISTIC:
        for j in range(0, len(negatives), LANES):
            store(coefficients, j, -sigmoid(loss.margin + load(negatives, j)))
        return largest(sigmoid(-loss.margin - true))
    if loss.kind == MARGIN:
        for j in range(0, len(negatives), LANES):
            violated = above(loss.margin + load(negatives, j), true) * (ONE / count)
            store(coefficients, j, -violated)
            mass += violated
        return total(mass)

    top = _top(negatives)
    for j in range(0, len(negatives), LANES):
        power = exp(loss.sharpness * (load(negatives, j) - top))
        store(coefficients, j, power)
        mass += power
    if loss.kind == ADVERSARIAL:
        scale = -ONE / total(mass)
        for j in range(0, len(negatives), LANES):
            store(
                coefficients,
                j,
                scale * load(coefficients, j) * sigmoid(loss.margin + load(negatives, j)),
            )
        return largest(sigmoid(-loss.margin - true))
    scale = -ONE / (total(mass) + exp(loss.sharpness * (true - top - loss.margin)))
    for j in range(0, len(negatives), LANES):
        store(coefficients, j, scale * load(coefficients, j))
    return total(-scale * mass)


@kernel
def measure(loss: Loss, score: Real, negatives: Floats, count: Real) -> Real:
    """Return the loss itself, which only the progress report needs."""
    true, top = zero(negatives) + score, _top(negatives)
    summed, mass = zero(negatives), zero(negatives)
    for j in range(0, len(negatives), LANES):
        n = load(negatives, j)
        power = exp(loss.sharpness * (n - top))
        mass += power
        if loss.kind == MARGIN:
            summed += maximum(loss.margin - true + n, 0)
        elif loss.kind == ADVERSARIAL:
            summed += power * softplus(loss.margin + n)
        else:
            summed += softplus(loss.margin + n)
    if loss.kind == MARGIN:
        return total(summed) / count
    if loss.kind == SOFTMAX:
        odds = log(zero(negatives) + total(mass)) + loss.sharpness * (top + loss.margin - true)
        return largest(softplus(odds)) / loss.sharpness
    weight = total(mass) if loss.kind == ADVERSARIAL else ONE
    return largest(softplus(-loss.margin - true)) + total(summed) / weight


@inlined
def _top(scores: Floats) -> Real:
    top: Lanes = zero(scores) + NEVER
    for j in range(0, len(scores), LANES):
        top = maximum(top, load(scores, j))
    return largest(top)
