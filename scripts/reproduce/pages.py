"""Write the tables and figures as a page of their own, and into the manual."""

from pathlib import Path

from joiner.store import storage
from scripts.markdown import replace_section
from scripts.reproduce import figures, tables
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

- Figures in brackets are the published ones, from other data. With several seeds, ± is their
  standard deviation.
- JointAS's AN samples come from names, and its AA samples from hyperlinks, where there are any.
- At the defaults, JointAS and the paper's coupling keep the paper's graph objective. They differ
  from "apart" in more than the coupling.
- Relation extraction is on the pairs that the graph does not link, unless it says "all".
- In the last table, analogies are over all questions, and Hits@10 is filtered.
- `docs/reproduction.md` has the method.
"""
NO_SENTENCES = "Not measured. It needs labelled sentences, as `SENTENCES`."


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
    extraction = f"![Extraction](figures/extraction.svg)\n\n{tables.extraction(results)}"
    return {
        "data": data,
        "analogy": tables.analogy(results),
        "links": tables.links(results),
        "times": tables.times(results),
        "extraction": extraction if results.has("extraction") else NO_SENTENCES,
        "betas": f"![Scores against β](figures/betas.svg)\n\n{tables.betas(results)}",
    }


def _write_figures(results: Results, folder: Path) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    _write(folder / "figures/betas.svg", figures.betas(results))
    if results.has("extraction"):
        _write(folder / "figures/extraction.svg", figures.extraction(results))


def _write(path: Path, text: str) -> None:
    with storage.replacing_file(path) as draft:
        draft.write_text(text, "utf-8")
