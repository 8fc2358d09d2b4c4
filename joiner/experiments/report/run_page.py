"""The page for one run: how good its answers are, what the text added, and what it proposes."""

from pathlib import Path
from typing import Any

from joiner.base.errors import JoinerError
from joiner.config.settings import ignored_keys
from joiner.evaluation.link_prediction import evaluate_links, evaluate_rivals, first_answers
from joiner.evaluation.text_gain import can_train_baseline, run_without_text, uses_text
from joiner.evaluation.words import evaluate_alignment
from joiner.experiments.report.anchor_map import has_anchors, map_part
from joiner.experiments.report.charts import calibration_part, loss_part
from joiner.experiments.report.lists import audit_part, new_facts_part
from joiner.experiments.report.markup import (
    Page,
    Section,
    beta_text,
    counted,
    folded,
    table,
)
from joiner.store.dataset import ENTITIES, RELATIONS, WORDS
from joiner.store.run import Run

Figures = dict[str, Any]

SPLITS = {"valid": "validation", "test": "test"}
SCORES = {"mrr": "MRR", "hits@1": "Hits@1", "hits@10": "Hits@10"}
# A larger split is sampled down to this many triples, so that a report stays quick.
MOST_RANKED = 25_000
MOST_CALIBRATED = 2_500
# The table of relations shows this many, and folds the rarer ones away.
SHOWN_RELATIONS = 20
RIVALS = {"vote": "a vote of similar entities", "popularity": "the commonest answers"}


def run_page(path: Path, data: Path | None, baseline: Path | None, quote: bool) -> Page:
    run, notes = Run.open(path), list[str]()
    splits = [split for split in SPLITS if run.has(ENTITIES) and run.sizes.triples.get(split)]
    can_compare = uses_text(run) and bool(splits or _fitted_mrr(run))
    try:
        if splits or data or can_compare:
            run.open_dataset(data)
    except JoinerError as error:
        if data:
            raise
        splits, can_compare = [], False  # the rest of the page needs the run alone
        notes.append(" ".join(["Link prediction is left out.", *str(error).splitlines()]))
    if run.has(RELATIONS) and not (splits or notes):
        notes.append("For each relation's scores, pass --test-share 0.05 to joiner preprocess.")
    if can_compare and not (baseline or can_train_baseline(run)):
        can_compare = False
        notes.append("To see what the text added, train with --beta 0 and pass that as --baseline.")

    split, plain, gain = splits[-1] if splits else None, None, None
    if can_compare or baseline:
        with run_without_text(run, data, baseline) as other:
            plain = evaluate_links(other, split, data, True, MOST_RANKED) if split else None
            gain = _fitted_gain(run, other)
    links = {each: evaluate_links(run, each, data, True, MOST_RANKED) for each in splits}
    for each, own in links.items():
        own["rivals"] = evaluate_rivals(run, each, data, MOST_RANKED)
    has_reranker = run.has(ENTITIES) and run.manifest.reranker is not None
    parts = [
        _results(run, links),
        _text_gain(links[split], plain, SPLITS[split]) if split and plain else gain,
        _relations(run, links[split], plain, SPLITS[split]) if split else None,
        calibration_part(*first_answers(run, split, data, MOST_CALIBRATED), SPLITS[split])
        if split and has_reranker
        else None,
        *((new_facts_part(run, quote), audit_part(run)) if has_reranker else ()),
        loss_part({(run.manifest.model, None): path}),
        map_part(run),
    ]
    return Page(f"Run {path.resolve().name}", _summary(run), notes, [*filter(None, parts)])


def _summary(run: Run) -> str:
    manifest = run.manifest
    settings, sizes = manifest.settings, manifest.dataset.sizes
    facts = [f"Model: {manifest.model}"]
    if settings.coupling and "coupling.beta" not in ignored_keys(settings):
        facts.append(f"β: {beta_text(settings.coupling.beta)}")
    counts = {"dimensions": settings.dim}
    if run.has(WORDS):
        counts |= {"tokens": sizes.tokens, "words": sizes.words}
    if run.has(ENTITIES):
        counts |= {"entities": sizes.entities, "triples": sizes.triples["train"]}
    facts += [
        f"seed: {settings.seed}",
        counted(counts),
        f"training:\xa0{manifest.seconds:,.1f}\xa0s",
    ]
    return " · ".join(facts)


def _fitted_mrr(run: Run) -> float | None:
    """Return the run's cross-validated MRR on the triples that its reranker was fitted on."""
    fitted = run.manifest.reranker
    if not fitted or fitted.inherited or not run.has(ENTITIES):
        return None
    return fitted.mrr


def _cells(figures: Figures) -> list[str]:
    return [f"{figures[key]:.3f}" for key in SCORES]


def _results(run: Run, links: dict[str, Figures]) -> Section | None:
    rows, remarks = [], []
    for split, own in links.items():
        task, cases = f"Links, {SPLITS[split]}", f"{own['triples']:,}"
        rows.append([task + ", reranked" * own["reranked"], cases, *_cells(own["filtered"])])
        if own["reranked"]:
            rows.append([f"{task}, vectors alone", cases, *_cells(own["vectors"]["filtered"])])
        rows += [[f"{task}, {RIVALS[x]}", cases, *_cells(own["rivals"][x])] for x in RIVALS]
    if links:
        remarks.append(
            "Links: each held-out triple is asked for its head and for its tail. Hits@10 is how "
            "often the answer is in the first ten, and MRR is the mean of 1 over its rank. Other "
            f"true answers do not count against it. At most {MOST_RANKED:,} triples are asked. "
            "The vote and the commonest answers are what a short script would give, with no model."
        )
        if "valid" in links and own["reranked"]:
            remarks.append(
                "The reranker was fitted on the validation split, and never saw the test."
            )
        if linked := own["linked"]:
            remarks.append(
                f"In {linked:,} of the {SPLITS[split]} triples, a training triple joins the same "
                "two entities, which can give the answer away."
            )
        if leaked := own["leaked"]:
            remarks.append(f"An earlier run was trained on {leaked:,}, so the scores are too high.")
    elif (fitted := run.manifest.reranker) and (mrr := _fitted_mrr(run)):
        rows.append(["Links, held back", f"{fitted.valid + fitted.train:,}", f"{mrr:.3f}", "", ""])
        remarks.append(
            "Links: by cross-validation, on the triples that the reranker was fitted on."
        )
    if has_anchors(run):
        alignment = evaluate_alignment(run)
        rows.append(["Alignment", f"{alignment['anchors']:,}", *_cells(alignment)])
        remarks.append(
            "Alignment: the rank of each anchor's entity among those nearest its word. "
            "It shows that coupling acted, not that it generalises."
        )
    body = table(["Task", "Cases", *SCORES.values()], rows, labels=1)
    return Section("results", "Results", " ".join(remarks), body) if rows else None


def _gain_part(plain: Figures, own: Figures, scored_on: str) -> Section:
    keys = [key for key in SCORES if key in own]
    rows = [
        ["The graph alone", *(f"{plain[key]:.3f}" for key in keys)],
        ["With the text", *(f"{own[key]:.3f}" for key in keys)],
        ["Added", *(f"{own[key] - plain[key]:+.3f}" for key in keys)],
    ]
    caption = f"Against a run that saw no corpus, name or description, on {scored_on}."
    body = table(["", *map(SCORES.__getitem__, keys)], rows, labels=1, best=[2])
    return Section("text", "What the text added", caption, body)


def _text_gain(own: Figures, plain: Figures, split: str) -> Section:
    return _gain_part(plain["filtered"], own["filtered"], f"{own['triples']:,} {split} triples")


def _fitted_gain(run: Run, other: Run) -> Section | None:
    own, plain = _fitted_mrr(run), _fitted_mrr(other)
    return _gain_part({"mrr": plain}, {"mrr": own}, "held-back triples") if own and plain else None


def _relations(run: Run, links: Figures, plain: Figures | None, split: str) -> Section:
    header = ["Relation", "Triples", *SCORES.values(), "Heads", "Tails", "A vote", "Commonest"]
    rows, names = [], {key: run.name(RELATIONS, n) for n, key in enumerate(run.keys(RELATIONS))}
    for relation, own in links["relations"].items():
        figures = own["filtered"]
        ends = (f"{figures[end]['mrr']:.3f}" for end in ("head", "tail"))
        rows.append([names[relation], f"{own['triples']:,}", *_cells(figures), *ends])
        rows[-1] += (f"{links['rivals'][x]['relations'][relation]['mrr']:.3f}" for x in RIVALS)
        if plain:
            gain = figures["mrr"] - plain["relations"][relation]["filtered"]["mrr"]
            rows[-1].append(f"{gain:+.3f}")
    header += ["Text adds"] * bool(plain)
    body = table(header, rows[:SHOWN_RELATIONS], labels=1)
    if rest := rows[SHOWN_RELATIONS:]:
        body += folded(f"{len(rest):,} rarer relations", table(header, rest, labels=1))
    caption = (
        f"On the {split} split, the commonest first. The columns after Hits@10 are MRR. "
        "A score on a few triples is mostly luck."
    )
    return Section("relations", "Each relation", caption, body)
