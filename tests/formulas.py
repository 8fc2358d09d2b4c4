"""The methods' scores and losses in plain NumPy, written apart from the kernels."""

import numpy as np
from scipy.special import log_expit, logsumexp, softmax

METRICS = {
    "squared": lambda q, c: -0.5 * ((q - c) ** 2).sum(-1),
    "l2": lambda q, c: -np.sqrt(((q - c) ** 2).sum(-1)),
    "l1": lambda q, c: -np.abs(q - c).sum(-1),
    "dot": lambda q, c: (q * c).sum(-1),
}


def triple_score(graph, vectors, h, r, t, asked=2):
    """`vectors` maps "entities", "relations" and any extras to arrays. 0 asks for the head."""
    if asked == 0 and "relation_inverses" in vectors:
        vectors = {**vectors, "relations": vectors["relation_inverses"]}
    head, tail, relation = vectors["entities"][h], vectors["entities"][t], vectors["relations"][r]
    if graph.model == "distmult":
        return (head * relation * tail).sum(-1)
    if graph.model in ("complex", "rotate"):
        head, relation, tail = map(as_complex, (head, relation, tail))
        # The end that is known is turned, or the tail where the relation is asked for.
        if asked == 2:
            query, answer = head * relation, tail
        else:
            query, answer = (
                (tail * relation.conj(), head) if asked == 0 else (tail * head.conj(), relation)
            )
        return METRICS[graph.metric](
            *(np.concatenate([z.real, z.imag], -1) for z in (query, answer))
        )
    if graph.model == "transh":
        normal = vectors["relation_extras"][r]
        plane = np.eye(len(normal)) - np.outer(normal, normal)
        head, tail = head @ plane, tail @ plane
    if graph.model == "transd":
        head, tail = (_mapped(vectors, ids, r) for ids in (h, t))
    return METRICS[graph.metric](head + relation, tail)


def as_complex(rows):
    return rows[..., ::2] + 1j * rows[..., 1::2]


def _mapped(vectors, e, r):
    outer = np.einsum("i,...j->...ij", vectors["relation_extras"][r], vectors["entity_extras"][e])
    mapped = np.einsum("...ij,...j->...i", np.eye(outer.shape[-1]) + outer, vectors["entities"][e])
    return mapped / np.maximum(np.linalg.norm(mapped, axis=-1, keepdims=True), 1)


def pair_score(text, word, context):
    return text.bias + METRICS["squared" if text.model == "euclidean" else "dot"](word, context)


def logistic_loss(true, negatives, weight=1):
    return -log_expit(true) - weight * log_expit(-negatives).sum()


def graph_loss(graph, true, negatives, count, fixed_negatives):
    """`fixed_negatives` are the scores before any nudge, for weights that count as constants."""
    margin, sharpness = graph.margin, graph.sharpness
    if graph.loss == "logistic":
        return logistic_loss(margin + true, margin + negatives)
    if graph.loss == "margin":
        return np.maximum(0, margin - true + negatives).sum() / count
    if graph.loss == "adversarial":
        weights = softmax(sharpness * fixed_negatives)
        return -log_expit(margin + true) - (weights * log_expit(-margin - negatives)).sum()
    return logsumexp(sharpness * np.append(negatives + margin, true)) / sharpness - true


def brute_force_ranks(graph, vectors, triples, known):
    everyone, facts = np.arange(len(vectors["entities"])), set(map(tuple, known.tolist()))
    raw, filtered = np.zeros((2, len(triples), 2))
    for i, triple in enumerate(triples.tolist()):
        for side, part in enumerate([0, 2]):
            scores = triple_score(
                graph, vectors, *triple[:part], everyone, *triple[part + 1 :], part
            )
            scores = scores + vectors.get("entity_biases", 0)
            outranking = (scores > scores[triple[part]]) + 0.5 * (scores == scores[triple[part]])
            outranking[triple[part]] = 0
            false = [(*triple[:part], e, *triple[part + 1 :]) not in facts for e in everyone]
            raw[i, side], filtered[i, side] = 1 + outranking.sum(), 1 + outranking[false].sum()
    return raw, filtered
