"""Score a run on the paper's three tasks. Scores are shares, and a task with no data has none."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from joiner.evaluation.link_prediction import evaluate_links
from joiner.evaluation.words import evaluate_analogy
from joiner.formats.sentences import read_sentences
from joiner.formats.word_tests import read_questions
from joiner.relations.sentences.evaluate import evaluate_relations
from joiner.relations.sentences.task import load_task
from joiner.store.run import LOG, Run

Scores = dict[str, float]


@dataclass(frozen=True)
class Tasks:
    data: Path
    questions: tuple[Path, ...]
    sentences: tuple[Path, ...]

    @cached_property
    def fingerprint(self) -> str:
        """This reads every file, so a bad one is refused before any training."""
        questions = [read_questions(path, "utf-8") for path in self.questions]
        sentences = read_sentences(self.sentences, "utf-8") if self.sentences else []
        return hashlib.sha256(msgspec.json.encode([questions, sentences])).hexdigest()[:12]

    def score(self, run: Run) -> Scores:
        # The log's clock leaves out compiling, which only a model's first run pays for.
        last_line = (run.path / LOG).read_text("utf-8").splitlines()[-1]
        scores = {"seconds": json.loads(last_line)["seconds"]}
        settings = run.manifest.settings
        if settings.text:
            scores |= self._analogies(run)
        if settings.graph and run.manifest.dataset.sizes.triples["test"]:
            scores |= self._links(run)
        if settings.graph and self.sentences:
            scores |= self._extraction(run)
        return {name: score for name, score in scores.items() if score is not None}

    def _analogies(self, run: Run) -> Scores:
        files = [evaluate_analogy(run, path, top=0) for path in self.questions]
        parts = {
            "analogy": (files, ("asked", "skipped")),
            "answerable": (files, ("asked",)),
            "semantic": ([file["groups"]["semantic"] for file in files], ("asked",)),
            "syntactic": ([file["groups"]["syntactic"] for file in files], ("asked",)),
        }
        return {
            name: sum(tally["correct"] for tally in tallies) / total
            for name, (tallies, counted) in parts.items()
            if (total := sum(tally[key] for tally in tallies for key in counted))
        }

    def _links(self, run: Run) -> Scores:
        links = evaluate_links(run, "test", self.data)
        return {"mrr": links["filtered"]["mrr"], "hits@10": links["filtered"]["hits@10"]} | {
            f"{kind} {end}": links[kind][end]["hits@10"]
            for kind in ("raw", "filtered")
            for end in ("head", "tail")
        }

    def _extraction(self, run: Run) -> Scores:
        figures = evaluate_relations(load_task(run, self.sentences))
        return {
            "extractor": figures["all"]["extractor"],
            "extraction": figures["all"]["combined"],
            "extraction, tuned on test": figures["paper"]["combined"],
            "extractor, unlinked": figures["extractor"],
            "extraction, unlinked": figures["combined"],
        }
