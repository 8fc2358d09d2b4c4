"""The files of the standard set, in a folder of benchmark data."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StandardSet:
    folder: Path

    @property
    def text(self) -> dict[str, Path]:
        return {"--text": self.folder / "enwiki"}

    @property
    def hyperlinked(self) -> dict[str, Path]:
        """Another corpus, and the titles that tie its hyperlinks to the graph."""
        titles = self.folder / "fb15k-237/titles.tsv"
        return {"--text": self.folder / "enwiki-links", "--titles": titles}

    @property
    def graph(self) -> dict[str, Path]:
        files = {"--triples": "train", "--valid": "valid", "--test": "test", "--names": "names"}
        return {flag: self.folder / f"fb15k-237/{name}.tsv" for flag, name in files.items()}

    @property
    def questions(self) -> tuple[Path, ...]:
        return tuple(self.folder / f"words/questions-{kind}.txt" for kind in ("words", "phrases"))

    @property
    def sentences(self) -> tuple[Path, ...]:
        return tuple(self.folder / f"nyt10/{name}.txt" for name in ("train", "test"))

    def missing(self, *others: Path) -> Path | None:
        paths = *self.text.values(), *self.graph.values(), *others
        return next((path for path in paths if not path.exists()), None)
