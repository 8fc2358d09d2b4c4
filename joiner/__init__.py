"""Train words, entities and relations into one vector space.

`joiner.load(run)` opens a trained run, and `joiner.train()` makes one. Each name of the API is
imported when it is first used, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Importing a submodule sets an attribute of its name, so no name here may be a submodule's.
_NAMES = {
    "api": ("Embeddings", "load"),
    "api_build": ("list_anchors", "make_anchors", "make_dataset", "train"),
    "api_relations": ("JointSpace", "compare_jointspace", "extract", "fit_jointspace"),
    "api_sweep": ("run_sweep", "write_report"),
    "base.errors": ("JoinerError", "UsageError"),
    "experiments.info": ("describe",),
    "queries.answers": ("Answer",),
}

if TYPE_CHECKING:
    from joiner.api import Embeddings as Embeddings
    from joiner.api import load as load
    from joiner.api_build import list_anchors as list_anchors
    from joiner.api_build import make_anchors as make_anchors
    from joiner.api_build import make_dataset as make_dataset
    from joiner.api_build import train as train
    from joiner.api_relations import JointSpace as JointSpace
    from joiner.api_relations import compare_jointspace as compare_jointspace
    from joiner.api_relations import extract as extract
    from joiner.api_relations import fit_jointspace as fit_jointspace
    from joiner.api_sweep import run_sweep as run_sweep
    from joiner.api_sweep import write_report as write_report
    from joiner.base.errors import JoinerError as JoinerError
    from joiner.base.errors import UsageError as UsageError
    from joiner.experiments.info import describe as describe
    from joiner.queries.answers import Answer as Answer
else:  # hidden from type checkers, which would otherwise accept any misspelt name
    __all__ = sorted(name for names in _NAMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(f"joiner.{module}"), name)
        raise AttributeError(f"module 'joiner' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
