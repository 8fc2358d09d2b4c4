"""The data, the settings and the machine that the results come from."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from joiner.config.configure import choice_of
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store.dataset import Dataset
from scripts.markdown import describe_machine
from scripts.reproduce.methods import Job
from scripts.reproduce.overlap import overlap_of


def describe(
    jobs: Sequence[Job], dataset: Dataset, questions: Sequence[Path], given: Mapping[str, float]
) -> str:
    sizes, overlap = dataset.manifest.sizes, overlap_of(dataset, questions)
    paper, defaults = (job.settings for job in jobs if (job.method, job.seed) == ("apart", 1))
    assert paper.graph and defaults.graph
    flags = " ".join(f"{choice_of(name, value).source} {value}" for name, value in given.items())
    facts = [
        f"{sizes.tokens:,} tokens, {sizes.words:,} words, {sizes.entities:,} entities, "
        f"{sizes.relations:,} relations, {sizes.triples['train']:,} training triples, "
        f"{len(anchors_of(dataset)):,} anchors and {sizes.links:,} hyperlinks.",
        questions
        and f"{overlap.asked:,} of the {overlap.questions:,} analogies can be asked. Of those, "
        f"{overlap.semantic:,} are semantic, and in {overlap.facts:,} of these a training triple "
        "joins the answer to the third term.",
        flags and f"**`{flags}` overrides both the paper's settings and the defaults.**",
        f"Every model with a graph makes {paper.graph.epochs:,} passes over it at the paper's "
        f"settings, and {defaults.graph.epochs:,} at the defaults.",
        describe_machine(int(paper.threads)),
    ]
    return "\n".join(f"- {fact}" for fact in facts if fact)
