"""Tables of measured figures, and their places in a page."""

import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

VECTOR_UNITS = {"avx512_bf16": "AVX-512 and bfloat16", "avx512f": "AVX-512", "avx2": "AVX2"}


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column holds labels, and the others figures."""
    rules = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rules, *rows))


def replace_section(page: str, marker: str, body: str) -> str:
    """Put `body` between a pair of marker comments. A page that has none gets them at its end."""
    opening, closing = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    block = f"{opening}\n\n{body}\n\n{closing}"
    before, opened, rest = page.partition(opening)
    if not opened:
        return f"{page}\n{block}\n"
    _, closed, after = rest.partition(closing)
    return before + block + (after if closed else rest)


def update(path: Path, marker: str, body: str) -> None:
    path.write_text(replace_section(path.read_text("utf-8"), marker, body), "utf-8")


def describe_machine(threads: int, peers: Sequence[str] = ()) -> str:
    return f"{_processor()}, {threads} threads, {describe_versions(['joiner', *peers])}."


def describe_versions(packages: Sequence[str]) -> str:
    return ", ".join(f"{name} {version(name)}" for name in packages)


def _processor() -> str:
    """One name may cover models whose vector instructions differ, and so does their speed."""
    path = Path("/proc/cpuinfo")
    info = path.read_text() if path.exists() else ""
    name = re.search(r"^model name\s*: (.+)$", info, re.M)
    widest = [f" with {title}" for flag, title in VECTOR_UNITS.items() if flag in info.split()]
    return "".join([name[1] if name else platform.machine(), *widest[:1]])
