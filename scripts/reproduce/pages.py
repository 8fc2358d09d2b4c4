"""Write the tables and figures as a page of their own, and into the manual."""

from collections.abc import Sequence
from pathlib import Path

from joiner import storage
from joiner.anchors import anchors_of
from joiner.dataset import Dataset
from scripts.markdown import describe_machine, replace_section
from scripts.reproduce import figures, tables
from scripts.reproduce.overlap import count_facts
from scripts.reproduce.results import Results

ROOT = Path(__file__).parents[2]
HEADINGS = {
    "data": "Data",
    "analogy": "Analogies: accuracy, % (the paper's Table I)",
    "links": "Link prediction: Hits@10, % (Table II)",
    "times": "Run time (Table III)",
    "extraction": "Relation extraction, % (Figure 1)",
    "betas": "The effect of β, % (Figure 2)",
}
OPENING = """# The JOINER paper's comparison

Figures in brackets are the published ones, from other data. ± is the standard deviation over the
seeds. "Not measured" marks a method or a task that this data cannot serve: AA needs hyperlinks,
and the tasks need questions, test triples and labelled sentences.
"""


def write_results(results: Results, data: str, folder: Path) -> Path:
    sections = _sections(results, data)
    parts = [f"## {heading}\n\n{sections[name]}\n" for name, heading in HEADINGS.items()]
    _write_figures(results, folder)
    _write(folder / "results.md", "\n".join([OPENING, *parts]))
    return folder / "results.md"


def update_manual(results: Results, data: str) -> None:
    _write_figures(results, ROOT / "docs")
    for path, sections in {
        ROOT / "docs/reproduction.md": _sections(results, data),
        ROOT / "README.md": {"summary": tables.summary(results)},
    }.items():
        page = path.read_text("utf-8")
        for name, body in sections.items():
            page = replace_section(page, f"reproduce:{name}", body)
        _write(path, page)


def _sections(results: Results, data: str) -> dict[str, str]:
    return {
        "data": data,
        "analogy": tables.analogy(results),
        "links": tables.links(results),
        "times": tables.times(results),
        "extraction": f"![Extraction](figures/extraction.svg)\n\n{tables.extraction(results)}",
        "betas": f"![Scores against β](figures/betas.svg)\n\n{tables.betas(results)}",
    }


def describe_data(results: Results, dataset: Dataset, questions: Sequence[Path]) -> str:
    sizes = dataset.manifest.sizes
    paper, defaults = (
        job.settings for job, _ in results.runs if (job.method, job.seed) == ("apart", 1)
    )
    assert paper.graph and defaults.graph
    facts, asked = count_facts(dataset, questions)
    overlap = (
        f"In {facts:,} of the {asked:,} semantic analogies that can be asked, "
        "a training triple joins the answer to the third term.\n"
    )
    return (
        f"{sizes.tokens:,} tokens, {sizes.words:,} words, {sizes.entities:,} entities, "
        f"{sizes.relations:,} relations, {sizes.triples['train']:,} training triples, "
        f"{len(anchors_of(dataset)):,} anchors and {sizes.links:,} hyperlinks.\n"
        f"{overlap if asked else ''}"
        f"Every model with a graph makes {paper.graph.epochs:,} passes over it at the paper's "
        f"settings, and {defaults.graph.epochs:,} at the defaults.\n"
        f"{describe_machine(int(paper.threads))}"
    )


def _write_figures(results: Results, folder: Path) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    for draw in figures.extraction, figures.betas:
        _write(folder / "figures" / f"{draw.__name__}.svg", draw(results))


def _write(path: Path, text: str) -> None:
    with storage.replacing_file(path) as draft:
        draft.write_text(text, "utf-8")
