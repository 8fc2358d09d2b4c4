"""Fit every relation of a file of pairs, and save them as one model."""

import math
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from joiner.base import progress
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import shown
from joiner.relations.jointspace.examples import load_relations
from joiner.relations.jointspace.model import (
    ARGUMENTS,
    KIND,
    Entry,
    JointSpaceManifest,
    save_relation,
)
from joiner.relations.jointspace.negatives import Origin
from joiner.relations.jointspace.pair_classifier import fit_pair_classifier
from joiner.relations.jointspace.vectors import open_both
from joiner.store import replacing, storage


def fit_jointspace(
    pairs: Path,
    out: Path,
    vectors: Path,
    second_vectors: Path | None = None,
    *,
    mu: float | None = None,
    dim: int | None = None,
    negatives: int = 10,
    seed: int = 0,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> dict[str, Any]:
    """A relation that cannot be fitted is listed under "skipped", and stops no other."""
    if mu is not None and not 0 <= mu < math.inf:
        raise UsageError("--mu must be a number, 0 or more.")
    with replacing.replacing_folder(out, KIND, overwrite) as draft:
        progress.note("Reading the vectors and the pairs")
        first, second = open_both(vectors, second_vectors, encoding)
        loaded = load_relations(
            pairs, first, second, negatives=negatives, seed=seed, encoding=encoding
        )
        first, second = loaded.tables
        entries: list[Entry] = []
        fitted, skipped = {}, dict(loaded.skipped)
        for name, relation in loaded.relations.items():
            progress.note(f"Fitting {name!r} on {len(relation.pairs):,} pairs, negatives included")
            try:
                with threadpool_limits(1):  # the matrices are small, and threads stall on them
                    classifier, held_out = fit_pair_classifier(relation, mu, dim, seed)
            except UsageError:
                raise
            except JoinerError as error:
                skipped[name] = str(error)
                continue
            known, space = relation.rows[relation.labels == 1], classifier.space
            entries.append(save_relation(draft, len(entries), name, known, classifier))
            fitted[name] = {
                "positives": len(known),
                "negatives": int((relation.origins < Origin.ITSELF).sum()) - len(known),
                "unseen": int(relation.labels[relation.scored].sum()),
                "sampled": relation.sampled,
                "mu": float(space.mu),
                "dim": space.map_first(first.vectors[:1]).shape[1],
                **held_out._asdict(),
                "notes": list(relation.notes),
            }
        if not entries:
            name, cause = next(iter(skipped.items()))
            lost = (
                f"{loaded.rows_left_out:,} of its {loaded.rows:,} rows have a term with no vector"
            )
            raise JoinerError(
                f"No relation of {shown(pairs)} could be fitted"
                + (f", and {lost}" if loaded.missing else "")
                + f".\n{name!r}: {cause}"
            )
        tables = list(dict.fromkeys([first, second]))
        for argument, table in zip(ARGUMENTS, tables, strict=False):
            table.save(draft / argument)
        manifest = JointSpaceManifest(
            pairs=str(pairs),
            sources=[table.source for table in tables],
            tokenisers=(first.tokeniser, second.tokeniser),
            words=(first.words, second.words),
            mu=mu,
            dim=dim,
            negatives=negatives,
            seed=seed,
            relations=entries,
        )
        storage.seal(draft, manifest)
    return {
        "out": str(out),
        "relations": fitted,
        "skipped": skipped,
        "rows": loaded.rows,
        "rows_left_out": loaded.rows_left_out,
        "missing": loaded.missing,
        "composed": loaded.composed,
    }
