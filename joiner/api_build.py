"""The Python API for making datasets, anchors and runs."""

from collections.abc import Sequence
from pathlib import Path

from joiner.api import Embeddings
from joiner.api_arguments import (
    AnyPath,
    AnyPaths,
    Flags,
    Result,
    check_choice,
    optional_path,
    path_list,
)
from joiner.config.configure import configure
from joiner.config.preprocessing import GraphSelection
from joiner.experiments.info import describe
from joiner.preprocess.anchors.finding import AnchorRow, Kind, anchor_rows, anchors_of
from joiner.preprocess.anchors.hand_made import store_anchors
from joiner.preprocess.build import preprocess
from joiner.store.dataset import Dataset
from joiner.training.train import train as train_run


def make_dataset(
    data: AnyPath = "data",
    *,
    text: AnyPaths = (),
    triples: AnyPaths = (),
    valid: AnyPath | None = None,
    test: AnyPath | None = None,
    names: AnyPath | None = None,
    titles: AnyPath | None = None,
    min_count: int = 5,
    keep_case: bool = False,
    phrases: bool = True,
    text_fields: str | Sequence[str] = (),
    language: str = "en",
    max_entities: int | None = None,
    keep_named: bool = False,
    valid_share: float = 0.0,
    test_share: float = 0.0,
    seed: int = 1,
    encoding: str = "utf-8",
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Result:
    """Do as `joiner preprocess` does, and describe the dataset.

    Large inputs are parsed in spawned processes, so a script must call this under
    `if __name__ == "__main__"`.
    """
    graph_settings = GraphSelection(
        language=language,
        max_entities=max_entities,
        keep_named=keep_named,
        valid_share=valid_share,
        test_share=test_share,
        seed=seed,
    )
    preprocess(
        Path(data),
        text=path_list(text),
        triples=path_list(triples),
        valid=optional_path(valid),
        test=optional_path(test),
        names=optional_path(names),
        titles=optional_path(titles),
        min_count=min_count,
        lowercase=not keep_case,
        phrases=phrases,
        text_fields=[text_fields] if isinstance(text_fields, str) else text_fields,
        encoding=encoding,
        graph_settings=graph_settings,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    return describe(data)


def make_anchors(
    data: AnyPath = "data",
    *,
    kind: Kind | None = None,
    file: AnyPath | None = None,
    encoding: str = "utf-8",
) -> Result:
    """Store a dataset's anchors. "dropped" lists the rows of `file` that were left out."""
    if kind is not None:
        check_choice("kind", kind, Kind)
    _, dropped = store_anchors(Path(data), kind, optional_path(file), encoding)
    return {**describe(data)["anchors"], "dropped": dropped}


def list_anchors(data: AnyPath = "data") -> list[AnchorRow]:
    """Return the anchors that training would use, commonest first. Nothing is written."""
    dataset = Dataset.open(Path(data))
    return list(anchor_rows(dataset, anchors_of(dataset)))


def train(
    model: str | None = None,
    *,
    data: AnyPath = "data",
    out: AnyPath | None = None,
    config: AnyPath | None = None,
    settings: Flags | None = None,
    overwrite: bool = False,
    resume: bool = False,
    checkpoint_every: float | None = None,
) -> Embeddings:
    """Train a model. `settings` takes flags, as "graph_epochs", and keys, as "text.rate"."""
    name, chosen = configure(model, optional_path(config), settings)
    job = name, chosen, Dataset.open(Path(data)), optional_path(out), overwrite
    return Embeddings(train_run(*job, resume=resume, checkpoint_every=checkpoint_every))
