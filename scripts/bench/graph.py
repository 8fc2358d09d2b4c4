"""Each graph model's speed, against the same model in PyKEEN."""

from scripts.bench.peer_pykeen import pykeen_training
from scripts.bench.table import Row, Table
from scripts.bench.workbench import BRIEF_GRAPH, Workbench
from scripts.command import Figures

TARGET = 30  # times PyKEEN's speed
DIM = 100
NEGATIVES = 10
EPOCHS = 60
PEERS = {
    "joiner": "TransE",
    "transe": "TransE",
    "transh": "TransH",
    "transd": "TransD",
    "distmult": "DistMult",
}


def measure(bench: Workbench) -> Table:
    flags = ("--dim", DIM, "--negatives", NEGATIVES, "--graph-epochs", EPOCHS)
    rows, ours, peers = [], {}, {}
    for model, peer in PEERS.items():
        training = bench.train("graph", bench.graph_only, model, *flags, brief=BRIEF_GRAPH)
        ours[model] = {"seconds": training.timing.seconds, "triples": training.result["triples"]}
        if peer not in peers:
            peers[peer] = bench.peer(pykeen_training, bench.graph_only, peer, DIM, NEGATIVES)
        rows.append(speed(f"{model}, against {peer}", ours[model], peers[peer]))
    columns = ["joiner, triples a second", "PyKEEN", "Difference"]
    return Table(columns, rows, {"joiner": ours, "pykeen": peers}, peers=("pykeen", "torch"))


def speed(what: str, ours: Figures, peer: Figures) -> Row:
    our, their = (side["triples"] / side["seconds"] for side in (ours, peer))
    cells = [f"{our:,.0f}", f"{their:,.0f}", f"{our / their:.1f}× as fast"]
    return Row(what, cells, f"{TARGET}×", our / their >= TARGET)
