"""Start a run or continue it, and save it when it is finished."""

import os
import secrets
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.errors import JoinerError, Stopped, UsageError
from joiner.config.configure import flat_settings, keep_earlier_defaults
from joiner.config.settings import Settings
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store import replacing, storage
from joiner.store.anchors import Anchors
from joiner.store.dataset import ENTITIES, WORDS, Dataset
from joiner.store.nested import arrays_of
from joiner.store.run import (
    CHECKPOINT,
    ENCODER,
    MATCHER,
    PRETRAINED,
    RERANKER,
    RUNS,
    TRAINING,
    VECTORS,
    Arrays,
    Run,
    RunManifest,
    finish_run,
    start_run,
)
from joiner.text.encoded_texts import TextVectors
from joiner.text.matcher.matcher import NO_VECTORS, WITH_ENCODER, fit_matcher, fit_with_encoder
from joiner.training.compile_ahead import CompilingAhead
from joiner.training.encoding import Encoding
from joiner.training.finishing import Parts, add_text_parts
from joiner.training.log import announce
from joiner.training.loop import Interrupts, TrainingLoop
from joiner.training.memory import check_memory
from joiner.training.model import Model
from joiner.training.plan import settle
from joiner.training.reranking import Reranking
from joiner.training.start import Start, WordFile, match
from joiner.training.update import Update
from joiner.training.validation import Validation
from joiner_kernels.compiling import noticing_compilation

COMPILING = "Compiling the kernels, which happens once for each model and dimension"


def train(
    name: str,
    settings: Settings,
    dataset: Dataset,
    out: Path | None = None,
    overwrite: bool = False,
    *,
    resume: bool = False,
    checkpoint_every: float | None = None,
    anchors: Anchors | None = None,
    init: Run | WordFile | None = None,
    freeze: bool = False,
) -> Run:
    """Train a run and save it. With `resume`, continue a matching run, or return it if finished."""
    if anchors is None:
        anchors = anchors_of(dataset) if settings.text and settings.graph else Anchors()
    if out and isinstance(init, Run) and out.resolve() == init.path.resolve():
        raise UsageError(f"--init never changes {init.path}. Choose another --out.")
    settled = settle(settings, dataset, anchors)
    start = match(init, settled, dataset, freeze) if init else None
    wanted = RunManifest(
        model=name,
        settings=settled,
        dataset_path="",
        dataset=dataset.manifest,
        init=start.origin if start else None,
    )
    out = out or (matching_run(RUNS, wanted, anchors) if resume else None)
    out = out or RUNS / f"{datetime.now():%Y%m%d-%H%M%S}-{name}-{secrets.token_hex(2)}"
    wanted = replace(wanted, dataset_path=os.path.relpath(dataset.path.resolve(), out.resolve()))

    encoding = Encoding(settings.encoder, dataset, start.run if start else None)
    with replacing.locked(out) as target:
        # A run that will replace another trains beside it, so that the old one stays whole.
        successor = target.with_name(f".{target.name}.next")
        folder = _resumable(out, successor, wanted, anchors, overwrite) if resume else None
        if folder is None:
            _check_target(out, overwrite)
            check_memory(wanted.settings, dataset)
            encoding.load()
            folder = successor if storage.kind_of(out) else out
            with replacing.drafting(folder, private=folder == successor) as draft:
                start_run(draft, wanted, dataset, anchors)
        run = Run(folder, storage.read_manifest(folder, "run", RunManifest))
        if not run.manifest.finished:
            threads = int(wanted.settings.threads)
            try:
                _complete(run, dataset, settings, threads, checkpoint_every, start, encoding)
            except BaseException as error:
                _discard_if_empty(folder)
                if isinstance(error, Stopped):
                    error.run = out
                if isinstance(error, OSError):
                    raise JoinerError(
                        f"Cannot write {out}: {error.strerror}.\nMake room, and pass --resume."
                    ) from error
                raise
        storage.discard(folder / CHECKPOINT)
        if folder == successor:
            replacing.swap(successor, target)
    return Run.open(out)


def _resumable(
    out: Path, successor: Path, wanted: RunManifest, anchors: Anchors, overwrite: bool
) -> Path | None:
    replacing.check_target(out, "run", overwrite=True)
    changed: list[str] = []
    for folder in filter(storage.kind_of, (successor, out)):
        try:
            if not (changed := differences(folder, wanted, anchors)):
                Run(folder, storage.read_manifest(folder, "run", RunManifest)).verify()
                return folder
        except JoinerError as error:
            if not overwrite:
                cause, advice = str(error).splitlines()[0], "add --overwrite to start again"
                raise JoinerError(f"{cause}\nRestore it, or {advice}.") from None
    if storage.kind_of(out) and not overwrite:
        raise JoinerError(
            f"Cannot resume {out}, because these have changed: {', '.join(changed)}.\n"
            "Restore them, choose another --out, or add --overwrite to start again."
        )
    return None


def _check_target(out: Path, overwrite: bool) -> None:
    if not overwrite and (out / CHECKPOINT).exists() and storage.kind_of(out) == "run":
        raise JoinerError(f"{out} holds an unfinished run. Pass --resume, or --overwrite.")
    replacing.check_target(out, "run", overwrite)


def _complete(
    run: Run,
    dataset: Dataset,
    requested: Settings,
    threads: int,
    checkpoint_every: float | None,
    start: Start | None,
    encoding: Encoding,
) -> None:
    started, settings = time.monotonic(), run.manifest.settings
    needed = check_memory(settings, dataset)
    in_use = replace(settings, threads=min(int(settings.threads), threads))
    announce(run.manifest.model, requested, in_use, len(run.anchors), run.sizes)
    progress.note(f"It needs about {needed / 1e9:.1f} GB of memory")
    if start:
        start.announce()
    manifest, parts = run.manifest, Parts({VECTORS: {}})
    pretrained, encoded = encoding.encode(int(in_use.threads))
    with Interrupts() as signals, CompilingAhead(in_use) as ahead:
        if settings.text or settings.graph:
            manifest, parts = _optimise(
                run, dataset, threads, checkpoint_every, start, encoded, signals, ahead
            )
        parts[PRETRAINED] = arrays_of(encoded.stored) if encoded else {}
        add_text_parts(parts, requested, dataset, int(in_use.threads))
        ahead.wait_for_matcher()
        parts[MATCHER] = _matcher(run, parts[VECTORS], encoded, int(in_use.threads))
        signals.hold_from_now()
        manifest = replace(
            manifest,
            vectors=list(parts[VECTORS]),
            finished=datetime.now(UTC),
            seconds=manifest.seconds + time.monotonic() - started,
            has_encoder=bool(parts.get(ENCODER)),
            has_matcher=bool(parts[MATCHER]),
            pretrained=pretrained,
        )
        finish_run(run, manifest, parts)


def _optimise(
    run: Run,
    dataset: Dataset,
    threads: int,
    checkpoint_every: float | None,
    start: Start | None,
    encoded: TextVectors | None,
    signals: Interrupts,
    ahead: CompilingAhead,
) -> tuple[RunManifest, Parts]:
    """Run the training loop. The manifest's seconds are those that passed before it was resumed."""
    settings = run.manifest.settings
    with replacing.scratch_in(run.path) as scratch:
        reranking = Reranking(settings, dataset, start, encoded, ahead)
        parts = settings, reranking.shown, run.anchors, scratch
        model = Update(*parts, start) if start else Model(*parts)
        model.threads = min(model.workers, threads)
        with (
            noticing_compilation(ahead.start),
            noticing_compilation(partial(progress.note, COMPILING)),
        ):
            model.load_kernels()
        validation = Validation(model, dataset.graph)
        loop = TrainingLoop(model, validation, reranking, run.path)
        earlier = loop.position.seconds
        position = loop.finish(checkpoint_every)
    if validation.best_vectors:
        best, last = max(position.checks, key=lambda check: check.mrr), position.checks[-1]
        progress.note(
            f"Stopped at graph epoch {last.epoch:,}; kept all vectors as of epoch {best.epoch:,}"
        )
    signals.hold_from_now()  # the work is done, and saving it is no slower than a checkpoint
    encoder = model.encoder()
    vectors = validation.best_vectors or model.vectors(last=True)
    tokens, triples = model.items(position.done)
    manifest = replace(
        run.manifest,
        seconds=earlier,
        tokens=tokens,
        triples=triples,
        validation=position.checks,
        reranker=reranking.summary,
    )
    return manifest, {
        VECTORS: dict(vectors),
        RERANKER: reranking.arrays,
        TRAINING: model.for_updates(),
        ENCODER: encoder,
    }


def _matcher(
    run: Run, vectors: Arrays, encoded: TextVectors | None, threads: int
) -> dict[str, NDArray[Any]]:
    """A large graph of unnamed serial numbers is seldom matched against, so it gets none yet."""
    is_unnamed = run.names == run.keys(ENTITIES)
    if ENTITIES not in vectors or (is_unnamed and run.has_many_serial_numbers):
        return {}
    progress.advance("Fitting the matcher")
    words, seed = vectors.get(WORDS, NO_VECTORS), run.manifest.settings.seed
    arrays = arrays_of(fit_matcher(run, words, seed, threads))
    if encoded:
        arrays |= arrays_of(fit_with_encoder(run, words, encoded, seed, threads), WITH_ENCODER)
    return arrays


def _discard_if_empty(folder: Path) -> None:
    """Remove a run that failed before its first checkpoint, since it holds nothing to resume."""
    finished = storage.read_manifest(folder, "run", RunManifest).finished
    if not finished and not (folder / CHECKPOINT).exists():
        replacing.remove(folder)


def differences(folder: Path, wanted: RunManifest, anchors: Anchors) -> list[str]:
    """Name what differs between a stored run and the wanted one. The threads may differ freely."""
    run = Run(folder, storage.read_manifest(folder, "run", RunManifest))
    if run.manifest.dataset.fingerprint != wanted.dataset.fingerprint:
        return ["the dataset"]
    if run.manifest.model != wanted.model:
        return [f"the model ({run.manifest.model} then, {wanted.model} now)"]
    before, after = (
        init and (init.fingerprint, init.frozen) for init in (run.manifest.init, wanted.init)
    )
    if before != after:
        return ["--init or --freeze"]
    stored = run.manifest.settings
    resumed = keep_earlier_defaults(wanted.settings, stored, run.manifest.changed_defaults)
    then, now = flat_settings(stored), flat_settings(resumed)
    changed = [
        f"{key} ({_shown(then.get(key))} then, {_shown(now.get(key))} now)"
        for key in then | now
        if key != "threads" and then.get(key) != now.get(key)
    ]
    return changed if run.anchors.same_as(anchors) else [*changed, "the anchors"]


def _shown(setting: object) -> object:
    return "none" if setting == "" else setting


def matching_run(parent: Path, wanted: RunManifest, anchors: Anchors) -> Path | None:
    """Return the run under `parent` with the same data and settings whose name sorts last."""
    folders = sorted(parent.glob("[!.]*"), reverse=True)
    runs = (folder for folder in folders if storage.kind_of(folder) == "run")
    return next((run for run in runs if not differences(run, wanted, anchors)), None)
