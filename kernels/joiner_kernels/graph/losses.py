"""Losses of 16 true answers against their negatives. Each SIMD lane holds one query.

A score's coefficient is minus the derivative of the loss with respect to that score.
"""

from typing import NamedTuple

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import NEVER, ONE, Lanes, Real
from joiner_kernels.products import quantise
from joiner_kernels.row import above, exp, load, log, maximum, sigmoid, softplus, store, zero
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
    quantisation_step: Real  # the negatives' coefficients are rounded to multiples of this


@inlined
def differentiate(
    loss: Loss, true: Lanes, scores: Floats, shares: Lanes, dither: Real, coefficients: Floats
) -> tuple[Lanes, Lanes]:
    """Replace the negatives' biased scores, which `coefficients` holds, with their coefficients.

    Return each true answer's coefficient, and the sum of its negatives' coefficients. `shares` are
    the queries' weights. `dither` is a random number in [0, 1) for `quantise`.
    """
    top, mass = zero(scores) + NEVER, zero(scores)
    if loss.kind >= ADVERSARIAL:
        for j in range(0, len(scores), LANES):
            top = maximum(top, load(coefficients, j))
        for j in range(0, len(scores), LANES):
            power = exp(loss.sharpness * (load(coefficients, j) - top))
            mass += power
            if loss.kind == ADVERSARIAL:
                power *= sigmoid(loss.margin + load(coefficients, j))
            store(coefficients, j, power)
    if loss.kind == SOFTMAX:
        mass += exp(loss.sharpness * (true - top - loss.margin))

    scale = ONE / mass if loss.kind >= ADVERSARIAL else zero(scores) + LANES / len(scores)
    summed, running = zero(scores), zero(scores) + dither
    for j in range(0, len(scores), LANES):
        if loss.kind == LOGISTIC:
            push = sigmoid(loss.margin + load(coefficients, j))
        elif loss.kind == MARGIN:
            push = scale * above(loss.margin + load(coefficients, j), true)
        else:
            push = scale * load(coefficients, j)
        quanta, running = quantise(push * (ONE / loss.quantisation_step), running)
        store(coefficients, j, -shares * loss.quantisation_step * quanta)
        summed += loss.quantisation_step * quanta
    pull = summed if loss.kind in (MARGIN, SOFTMAX) else sigmoid(-loss.margin - true)
    return shares * pull, -shares * summed


@kernel
def loss_values(loss: Loss, true: Lanes, negatives: Floats) -> Lanes:
    """Return the loss itself, which only the progress report needs."""
    top, summed, mass = zero(negatives) + NEVER, zero(negatives), zero(negatives)
    for j in range(0, len(negatives), LANES):
        top = maximum(top, load(negatives, j))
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
        return summed * (LANES / len(negatives))
    if loss.kind == SOFTMAX:
        return softplus(log(mass) + loss.sharpness * (top + loss.margin - true)) / loss.sharpness
    return softplus(-loss.margin - true) + (summed / mass if loss.kind == ADVERSARIAL else summed)
