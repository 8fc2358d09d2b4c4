"""Every setting of a training run: its range, its meaning and the default that models share."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from joiner_kernels.graph.models import GRAPH_MODELS

MOST_DIMENSIONS = 1024

Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Amount = Annotated[float, Meta(ge=0, le=1e6)]
Rate = Annotated[float, Meta(gt=0, le=1e6)]


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class TextSettings(Part, frozen=True, kw_only=True):
    model: Literal["euclidean", "skipgram", "glove"]
    epochs: Count | Literal["auto"] = "auto"
    window: Annotated[int, Meta(ge=1, le=100)] = 5  # the most tokens on each side
    negatives: Annotated[int, Meta(ge=1, le=1000)] = 10  # for each pair of words
    sample: Annotated[float, Meta(ge=0, le=1)] = 1e-3  # word2vec's subsampling threshold
    noise_power: Annotated[float, Meta(ge=0, le=1)] = 0.75  # on the counts, for negatives
    rate: Rate = 0.025
    bias: Amount = 0.0  # added to every score
    batch: Annotated[int, Meta(ge=100, le=100_000)] = 5000  # word pairs in one step
    vectors: Literal["mean", "word"] = "mean"  # "mean" averages word and context vectors
    count_cap: Rate = 100.0  # GloVe's x_max
    exact: bool = False  # turns off the approximations of training/text.py
    memory: Annotated[int, Meta(ge=1, le=1_000_000)] = 512  # MB for GloVe's counting


class GraphSettings(Part, frozen=True, kw_only=True):
    model: str
    metric: Literal["squared", "l2", "l1", "dot"]
    epochs: Count | Literal["auto", "match-text"] = "auto"
    loss: Literal["logistic", "margin", "adversarial", "softmax"]
    margin: Amount | Literal["auto"] = 0.0
    sharpness: Annotated[float, Meta(gt=0, le=1000)] = 1.0  # the softmax's inverse temperature
    negatives: Annotated[int, Meta(ge=1, le=4096)] | Literal["all"] = 10
    relation_negatives: Annotated[int, Meta(ge=0, le=4096)] | Literal["all"] = 0
    relation_weight: Rate = 1.0  # of the loss on corrupted relations
    optimiser: Literal["sgd", "adagrad"] = "sgd"
    rate: Rate = 0.025
    batch: Annotated[int, Meta(ge=1, le=256)] = 16
    corruption: Literal["uniform", "bernoulli"] = "uniform"
    constraint: Literal["none", "ball", "sphere"] = "none"
    reciprocal: bool = False  # whether heads are predicted with a second vector for each relation
    penalty: Amount = 0.0  # the weight of the N3 penalty
    prior: Amount = 0.0  # the weight of the penalty that holds an entity near its prior mean
    popularity: Amount = 0.0  # times log(1 + degree) is an entity's bias in ranking
    start_length: Rate = 0.0289  # a vector's initial length; this is word2vec's at 100 dimensions
    validate_every: Annotated[int, Meta(ge=0)] = 0
    patience: Annotated[int, Meta(ge=0)] = 0


class CouplingSettings(Part, frozen=True, kw_only=True):
    kind: Literal["term", "score", "samples"] = "term"
    beta: Amount = 0.001
    scale: Rate = 1.0  # words are trained at this multiple of the entities' scale
    word_pull: Amount = 1.0  # a factor on β for the word's side of an anchor
    entity_pull: Amount = 1.0  # and for the entity's side
    doubt: Amount = 0.0  # an entity in this many triples is trusted half; 0 trusts all fully
    terms: Amount = 0.0
    described: Amount = 0.0  # the pull of a description's words, relative to an anchor's
    # The pull on words decays as the learning rate does, raised to this power.
    word_fade: Annotated[float, Meta(ge=0, le=10)] = 1.0
    samples: Literal["an", "aa", "both", "auto"] = "auto"


class Settings(Part, frozen=True, kw_only=True):
    """A model is a text objective, a graph objective and a coupling. Any may be absent."""

    dim: Annotated[int, Meta(ge=1, le=MOST_DIMENSIONS)] = 100
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 1
    threads: Annotated[int, Meta(ge=1, le=1024)] | Literal["auto"] = "auto"
    rerank: bool = False
    rerank_text: bool = True
    encoder: str = ""  # a sentence-transformers model, by its name on the hub or its folder
    text: TextSettings | None = None
    graph: GraphSettings | None = None
    coupling: CouplingSettings | None = None


def ignored_keys(settings: Settings) -> set[str]:
    """Return the keys that have no effect, given the others."""
    text, graph, coupling = settings.text, settings.graph, settings.coupling
    keys = set()
    if text and text.model == "glove":
        keys |= {
            f"text.{key}"
            for key in ("negatives", "sample", "noise_power", "bias", "batch", "exact")
        }
    elif text:
        keys |= {"text.count_cap", "text.memory"}
    if not graph:
        keys |= {"rerank", "rerank_text"}
    if graph and graph.loss not in ("adversarial", "softmax"):
        keys.add("graph.sharpness")
    if graph and not graph.relation_negatives:
        keys.add("graph.relation_weight")
    if coupling:
        keys.add("coupling.beta" if coupling.kind == "samples" else "coupling.samples")
        if coupling.kind != "term":
            own = "scale", "word_pull", "entity_pull", "doubt", "word_fade", "terms", "described"
            keys |= {f"coupling.{key}" for key in own}
    return keys


def conflict(settings: Settings) -> str | None:
    """Say why the settings do not go together, if they do not."""
    text, graph, coupling = settings.text, settings.graph, settings.coupling
    if not graph:
        return None
    model = GRAPH_MODELS[graph.model]
    if graph.metric not in model.metrics:
        metrics = " or ".join(model.metrics)
        return f"{graph.model} cannot use graph.metric = {graph.metric}. It takes {metrics}."
    if model.is_complex and settings.dim % 2:
        return f"{graph.model} holds complex numbers, so --dim must be even."
    if graph.relation_negatives and model.relation_extras:
        return f"{graph.model} cannot corrupt relations. Set graph.relation_negatives to 0."
    if text and coupling:
        if text.model == "glove" and coupling.kind != "term":
            return "glove can only be coupled with --coupling term."
        if model.entity_extras and coupling.kind == "samples":
            return f"{graph.model} cannot take a word in place of an entity."
    return None
