"""Combine settings: a flag overrides a config file, which overrides the model's preset."""

import copy
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from joiner.base.errors import JoinerError, UsageError
from joiner.config.presets import (
    DEFAULT,
    GRAPH_PRESETS,
    PAPER_GRAPH,
    PRESETS,
    SCALE_BESIDE_UNIT_ENTITIES,
    TEXT_PRESETS,
    Layer,
)
from joiner.config.settings import Settings, conflict, ignored_keys

PARTS = ("text", "graph", "coupling")

# Short names, as the command line has them. Each sets those of its keys that the model uses.
SHORT_NAMES = {
    "text_model": ["text.model"],
    "graph_model": ["graph.model"],
    "beta": ["coupling.beta"],
    "coupling": ["coupling.kind"],
    "samples": ["coupling.samples"],
    "window": ["text.window"],
    "sample": ["text.sample"],
    "epochs": ["text.epochs"],
    "graph_epochs": ["graph.epochs"],
    "negatives": ["text.negatives", "graph.negatives"],
    "validate_every": ["graph.validate_every"],
    "patience": ["graph.patience"],
}
# These settings define what a vector means, so `--init` cannot change them.
FIXED_BY_INIT = (
    "dim",
    "text.model",
    "text.vectors",
    "graph.model",
    "graph.metric",
    "graph.reciprocal",
    "coupling.kind",
)
UNKNOWN = "there is no such setting. Keys look like dim, text.rate and graph.margin"
ADVICE = {
    "text.epochs": "Passes over the triples are --graph-epochs",
    "graph.epochs": "Passes over the text are --epochs",
}
# msgspec reads numbers as JSON does, and so would refuse ".05" and "5.".
BARE_POINT = re.compile(r"[-+]?(\.\d+|\d+\.)([eE][-+]?\d+)?")


class Choice(NamedTuple):
    """One setting that the user gave, as a flag or in a config file."""

    source: str  # as the user wrote it
    keys: list[str]
    value: Any


class InitSettings(NamedTuple):
    """The settings that `--init` inherits, which take precedence over the preset."""

    path: Path
    model: str | None
    layer: Layer


def configure(
    model: str | None = None,
    config: Path | None = None,
    flags: Mapping[str, Any] | None = None,
    earlier: InitSettings | None = None,
) -> tuple[str, Settings]:
    """Return the model's name and settings. A flag is a short name, or a key like `text.rate`."""
    stated, flags = read_config(config) if config else {}, flags or {}
    named = stated.pop("model", None)
    if model and named and model != named:
        raise UsageError(f"{config} holds settings for {named}, not for {model}.")
    model = model or str(named or (earlier and earlier.model) or DEFAULT)
    if earlier and earlier.model not in (None, model):
        raise UsageError(
            f"{earlier.path} is a run of {earlier.model}, so it cannot start {model}. "
            "Leave out the model, or --init."
        )
    if model not in PRESETS:
        raise UsageError(f"There is no model {model!r}. Choose from {', '.join(PRESETS)}.")

    from_file = [Choice(f"{config}: {key}", [key], value) for key, value in flatten(stated)]
    from_flags = [choice_of(name, value) for name, value in flags.items()]
    layer = _with_objectives(model, from_file + from_flags)
    layer |= copy.deepcopy(earlier.layer) if earlier else {}
    for choice in from_file + from_flags:
        _assign(layer, choice, model)
    graph = layer.get("graph", {})
    if "negatives" in flags and graph.get("relation_negatives") and graph["loss"] != "softmax":
        graph["relation_negatives"] = flags.get("graph.relation_negatives", flags["negatives"])
    if "coupling" in layer and graph.get("constraint", "none") != "none":
        layer["coupling"].setdefault("scale", SCALE_BESIDE_UNIT_ENTITIES)

    settings = _convert(layer, "")
    if earlier:
        _refuse_changed(settings, earlier)
    if cause := conflict(settings):
        raise UsageError(cause)
    _refuse_ignored(settings, from_flags, model)
    # A flag such as --coupling may make some of a file's settings irrelevant, which is allowed.
    _refuse_ignored(
        configure(model, config, None, earlier)[1] if from_flags else settings, from_file, model
    )
    return model, settings


def choice_of(name: str, value: Any) -> Choice:
    is_option = name in SHORT_NAMES or name in Settings.__struct_fields__
    source = "--" + name.replace("_", "-") if is_option else name
    if isinstance(value, str) and BARE_POINT.fullmatch(value):
        value = float(value)
    return Choice(source, SHORT_NAMES.get(name, [name]), value)


def read_config(path: Path) -> Layer:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise JoinerError(f"{path} is not a TOML file: {error}.") from error


def flatten(layer: Layer) -> Iterator[tuple[str, Any]]:
    for key, value in layer.items():
        if key in PARTS and isinstance(value, dict):
            yield from ((f"{key}.{inner}", setting) for inner, setting in value.items())
        else:
            yield key, value


def _with_objectives(model: str, choices: list[Choice]) -> Layer:
    """Start from the preset. Naming an objective brings in the settings that suit it."""
    layer = dict(PRESETS[model])
    kinds = [kind for _, keys, kind in choices if keys == ["coupling.kind"]]
    if model == DEFAULT and kinds and kinds[-1] != "term":
        layer |= {"graph": PAPER_GRAPH, "coupling": {}, "rerank": False}
    for source, keys, name in choices:
        for part, objectives in ("text", TEXT_PRESETS), ("graph", GRAPH_PRESETS):
            if keys != [f"{part}.model"] or part not in layer:
                continue
            if not isinstance(name, str) or name not in objectives:
                raise UsageError(f"{source}: choose from {', '.join(objectives)}.")
            if model != DEFAULT and name != layer[part]["model"]:
                raise UsageError(
                    f"{source} does not apply to {model}. Only {DEFAULT} mixes models."
                )
            if model == DEFAULT:
                layer[part] = objectives[name]
                if part == "graph":
                    layer["coupling"] = {}  # the preset's is tuned for its own graph objective
    return copy.deepcopy(layer)


def _assign(layer: Layer, choice: Choice, model: str) -> None:
    for key in choice.keys:
        part, _, name = key.rpartition(".")
        if name in PARTS or (part and part not in PARTS):
            raise UsageError(f"{choice.source}: {UNKNOWN}.")
        if not part or part in layer:
            if key == "text.negatives" and choice.value == "all":
                raise UsageError("Only a graph takes all negatives: --set graph.negatives=all.")
            (layer[part] if part else layer)[name] = choice.value
    if "," in str(choice.value):
        raise UsageError(f"{choice.source} takes one value here. joiner sweep takes a list.")
    _convert(layer, f"{choice.source}: ")


def flat_settings(settings: Settings) -> dict[str, Any]:
    """Return each setting under its key, such as `dim` or `text.rate`."""
    return dict(flatten(msgspec.to_builtins(settings)))


def keep_earlier_defaults(
    wanted: Settings, stored: Settings, changed_defaults: Mapping[str, Any]
) -> Settings:
    """Let the command that began a run or a sweep continue it, though some defaults have changed.

    `changed_defaults` holds today's default for each such setting. Where `wanted` has that default,
    it takes the `stored` value instead. A default of "auto" stands for any value.
    """
    layer, stored_values = msgspec.to_builtins(wanted), flat_settings(stored)
    for key, default in changed_defaults.items():
        part, _, name = key.rpartition(".")
        section = layer[part] if part else layer
        if section and default in ("auto", section[name]):
            section[name] = stored_values[key]
    return _convert(layer, "")


def all_ignored(keys: Iterable[str], settings: Settings) -> bool:
    """Whether each key has no effect, or belongs to a part that the model lacks."""
    ignored = ignored_keys(settings) | {part for part in PARTS if not getattr(settings, part)}
    return all(key in ignored or key.partition(".")[0] in ignored for key in keys)


def _refuse_changed(settings: Settings, earlier: InitSettings) -> None:
    now = flat_settings(settings)
    for key, then in flatten(earlier.layer):
        if key in FIXED_BY_INIT and now[key] != then:
            raise UsageError(
                f"The vectors of {earlier.path} have {key} = {then}, and cannot start a run with "
                f"{now[key]}.\nLeave out that setting, or --init."
            )


def _refuse_ignored(settings: Settings, choices: list[Choice], model: str) -> None:
    for source, keys, _ in choices:
        if all_ignored(keys, settings):
            advice = ADVICE.get(keys[0], "Leave it out")
            raise UsageError(f"{source} does not apply: {model} would ignore it. {advice}.")


def _convert(layer: Layer, place: str) -> Settings:
    try:
        return msgspec.convert(layer, Settings, strict=False)
    except msgspec.ValidationError as error:
        cause = re.sub(r" - at `.*`$|`", "", str(error))
        cause = re.sub("Object contains unknown field.*", UNKNOWN, cause)
        raise UsageError(f"{place}{cause[0].lower()}{cause[1:]}.") from error
