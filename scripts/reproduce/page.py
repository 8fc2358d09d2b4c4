"""Write the tables and figures as a page of their own, and their summary into the manual."""

from collections.abc import Mapping
from pathlib import Path

from joiner.base.machine import usable_cpus
from joiner.config.configure import choice_of
from joiner.experiments.sweep.results import Sweep
from joiner.store.dataset import Sizes
from scripts import markdown
from scripts.reproduce import figures, tables
from scripts.reproduce.tables import SweepRows
from scripts.reproduce.variants import SCHEDULES

DOCS = Path(__file__).parents[2] / "docs"
OPENING = """# The JOINER paper's comparison

- Figures in brackets are the published ones, from other data. With several seeds, ± is their
  standard deviation.
- Link prediction ranks by the vectors alone, as the paper does, but in the row "reranked".
- JointAS's AN samples come from names, and its AA samples from hyperlinks, where there are any.
- At the defaults, JointAS and the paper's coupling keep the paper's graph objective. They differ
  from "apart" in more than the coupling.
- Analogies follow the paper: any word may be the answer. Over all questions, as in the last
  table, one with an unknown word counts as wrong. `joiner eval analogy` gives other figures.
- Relation extraction is on the pairs that the graph does not link, unless it says "all".
- Times leave out compiling and setting up. The paper's are on 30 threads.
- `docs/results.md` has the method.
"""
NO_SENTENCES = "Not measured. It needs labelled sentences, as `SENTENCES`."


def write_results(sweep: Sweep, sizes: Sizes, given: Mapping[str, float], folder: Path) -> Path:
    results = SweepRows(sweep)
    (folder / "figures").mkdir(exist_ok=True)
    (folder / "figures/betas.svg").write_text(figures.betas(results), "utf-8")
    extraction = NO_SENTENCES
    if results.has("extraction"):
        (folder / "figures/extraction.svg").write_text(figures.extraction(results), "utf-8")
        extraction = f"![Extraction](figures/extraction.svg)\n\n{tables.extraction(results)}"
    betas = f"![Scores against β](figures/betas.svg)\n\n{tables.betas(results)}"
    sections = {
        "Data": _describe(sweep, sizes, given),
        "Analogies: accuracy, % (the paper's Table I)": tables.analogy(results),
        "Link prediction: Hits@10, % (Table II)": tables.links(results),
        "Run time (Table III)": tables.times(results),
        "Relation extraction, % (Figure 1)": extraction,
        "The effect of β, % (Figure 2)": betas,
    }
    parts = [f"## {heading}\n\n{body}\n" for heading, body in sections.items()]
    (folder / "results.md").write_text("\n".join([OPENING, *parts]), "utf-8")
    return folder / "results.md"


def update_manual(sweep: Sweep) -> None:
    results = SweepRows(sweep)
    for marker, table in {"summary": tables.summary, "times": tables.times}.items():
        markdown.update(DOCS / "results.md", f"reproduce:{marker}", table(results))
    if results.has("extraction"):
        (DOCS / "figures/extraction.svg").write_text(figures.extraction(results), "utf-8")


def _describe(sweep: Sweep, sizes: Sizes, given: Mapping[str, float]) -> str:
    paper, defaults = (sweep.manifest.settings[f"{name}-apart"].graph for name in SCHEDULES)
    assert paper and defaults
    flags = " ".join(f"{choice_of(name, value).source} {value}" for name, value in given.items())
    facts = [
        f"{sizes.tokens:,} tokens, {sizes.words:,} words, {sizes.entities:,} entities, "
        f"{sizes.relations:,} relations, {sizes.triples['train']:,} training triples "
        f"and {sizes.links:,} hyperlinks.",
        flags and f"**`{flags}` overrides both the paper's settings and the defaults.**",
        f"Every model with a graph makes {paper.epochs:,} passes over it at the paper's "
        f"settings, and {defaults.epochs:,} at the defaults.",
        _machine(given),
    ]
    return "\n".join(f"- {fact}" for fact in facts if fact)


def _machine(given: Mapping[str, float]) -> str:
    return markdown.describe_machine(int(given.get("threads", usable_cpus())))
