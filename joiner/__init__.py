"""Train words, entities and relations into one vector space.

`joiner.load(run)` opens a trained run, and `joiner.train()` makes one.
"""

from joiner.api import (
    Answer,
    Embeddings,
    Finding,
    JoinerError,
    JointSpace,
    Match,
    Progress,
    Results,
    Tag,
    UsageError,
    compare_jointspace,
    describe,
    extract,
    extract_facts,
    fit_jointspace,
    list_anchors,
    load,
    make_anchors,
    make_dataset,
    run_sweep,
    train,
    watching,
    write_report,
)
from joiner.base import __version__ as __version__

__all__ = [
    "Answer",
    "Embeddings",
    "Finding",
    "JoinerError",
    "JointSpace",
    "Match",
    "Progress",
    "Results",
    "Tag",
    "UsageError",
    "compare_jointspace",
    "describe",
    "extract",
    "extract_facts",
    "fit_jointspace",
    "list_anchors",
    "load",
    "make_anchors",
    "make_dataset",
    "run_sweep",
    "train",
    "watching",
    "write_report",
]
