"""Read small graphs that a test writes."""

import gzip

from joiner.base.files import Encodings
from joiner.base.workers import Workers
from joiner.config.dataset_settings import GraphSelection
from joiner.preprocess.graph.build import read_graph


def write(folder, files):
    for name, text in files.items():
        data = text.encode() if isinstance(text, str) else text
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def read(folder, files, *, triples=None, encoding="utf-8", workers=None, **settings):
    """Write `files`, and read them. One called valid, test, names or titles has that role."""
    write(folder, files)
    roles = {name.partition(".")[0]: folder / name for name in files}
    return read_graph(
        [folder / name for name in triples or files],
        {
            role: [roles[role]] if role in roles else []
            for role in ("valid", "test", "names", "titles")
        },
        settings=GraphSelection(**settings),
        encodings=Encodings(encoding),
        workers=workers or Workers(1),
        scratch=folder,
    )


def spelled(found, split="train"):
    graph = found.graph
    return [
        f"{graph.entities[h]} {graph.relations[r]} {graph.entities[t]}"
        for h, r, t in getattr(graph, split)
    ]


def names(found):
    return dict(zip(found.graph.entities, found.graph.names, strict=True))


def pages(found):
    return {title: found.graph.entities[entity] for title, entity in found.pages.items()}
