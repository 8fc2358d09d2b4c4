"""What a section measured, and whether that meets its targets."""

from dataclasses import dataclass

from scripts import markdown
from scripts.bench.timing import THREADS
from scripts.command import Figures


@dataclass(frozen=True)
class Row:
    what: str
    cells: list[str]
    target: str = ""
    met: bool | None = None  # None where there is no target


@dataclass(frozen=True)
class Table:
    columns: list[str]  # one for each of a row's cells
    rows: list[Row]
    figures: Figures  # unrounded, for the JSON file
    peers: tuple[str, ...] = ()  # the packages whose versions matter beside ours


def render(table: Table) -> str:
    verdicts = 2 if any(row.target for row in table.rows) else 0
    header = ["", *table.columns, *["Target", "Met"][:verdicts]]
    words = {None: "", True: "yes", False: "**no**"}
    rows = [[row.what, *row.cells, *[row.target, words[row.met]][:verdicts]] for row in table.rows]
    machine = markdown.describe_machine(THREADS, table.peers)
    return f"{markdown.table(header, rows, verdicts)}\n\n{machine}"
