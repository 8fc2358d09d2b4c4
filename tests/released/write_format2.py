"""Write samples of every stored kind with a released joiner, and record what it answers.

    python tests/released/write_format2.py PATH/TO/RELEASED/joiner tests/released/format2

format2 is from commit cdd4d50. A folder is written once, at its release, and never again.
The data is made up. A drug mostly treats the diseases of the gene that it targets, which gives
the reranker something to learn. The graph in noise.tsv is random, so there it cannot help.
"""

import json
import random
import shlex
import signal
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

TRAIN = "--dim 12 --threads 1 --epochs 10 --graph-epochs 30"
SWEEP = f"sweep --beta 0,0.001 --seeds 1 --out sweep --no-rerank {TRAIN}"
BUILD = [
    "preprocess --text text.txt --triples facts.tsv --names names.tsv --descriptions about.tsv "
    "--valid-share 0.14 --test-share 0.1 --min-count 2 --threads 1",
    "preprocess --triples noise.tsv --valid-share 0.3 --test-share 0.1 --data noise",
    f"train --out run {TRAIN}",
    "train --data noise --out unhelped --dim 12 --threads 1 --graph-epochs 30",
    SWEEP,
    "jointspace fit run --pairs pairs.tsv --out space",
    "extractor run --out corpus-extractor",
    "extractor run --sentences sentences.jsonl --out sentence-extractor",
]
UNFINISHED = "train --out unfinished --dim 12 --threads 1 --epochs 300 --graph-epochs 900"
ASK = [
    "anchors --list",
    "nearest --run run Balomycin",
    "nearest --run run entity:ill:3",
    "nearest --run run 'Balomycin sodium' --among entities",
    "nearest --run unhelped n1",
    "nearest --run run --text 'a chronic disorder of the liver'",
    "predict --run run --head drug:4 --relation treats",
    "predict --run run --head drug:10 --relation treats",
    "predict --run run --head ill:70 --relation is_a",
    "predict --run run --tail ill:8 --relation treats",
    "predict --run run --text 'Zuzu fever: a chronic disorder of the liver' --relation is_a",
    "predict --run unhelped --head n1 --relation r0",
    "embed run --text queries.txt --out embedded.txt",
    "eval links run",
    "eval links unhelped",
    "eval alignment run",
    SWEEP,
    "jointspace predict space --pairs pairs.tsv",
    "extract corpus-extractor --text news.txt",
    "extract corpus-extractor --sentences asked.jsonl",
    "extract sentence-extractor --text news.txt",
    "extract sentence-extractor --sentences asked.jsonl",
]

ORGANS = ["liver", "heart", "skin", "lung", "kidney", "brain"]
PHRASES = {
    "treats": ["{} is used to treat {}.", "In trials, {} relieved {}.", "Doctors give {} for {}."],
    "targets": ["{} binds to {}.", "In cells, {} blocks {}."],
    "causes": ["A fault in {} causes {}.", "Mutations of {} lead to {}."],
    "is_a": ["{} is a kind of {}."],
    "NA": ["The review lists {} beside {}.", "Neither {} nor {} was measured."],
}


def make_graph(draw):
    """Return the facts, the names of each entity, and the descriptions."""
    stems = ["".join(parts) for parts in product("BDFKMNPRTV", "aeiou", ["lo", "ri", "na"])]
    facts, names, about = [], {"disease": ["disease"]}, {}
    for organ in ORGANS:
        names[organ] = [f"{organ} disease", f"{organ} disorder"]
        about[organ] = f"Any disorder of the {organ}."
        facts.append((organ, "is_a", "disease"))
    for n in range(24):
        names[f"gene:{n}"] = [f"{stems[n + 120].upper()}{n % 4 + 1}"]
        about[f"gene:{n}"] = f"A gene that is active in the {ORGANS[n % 6]}."
    for n in range(72):
        ill, organ, stem = f"ill:{n}", ORGANS[n % 6], stems[n + 48]
        names[ill] = [f"{stem} {['fever', 'syndrome'][n % 5 % 2]}", f"{stem}sis"]
        about[ill] = f"A {draw.choice(['chronic', 'rare', 'mild'])} disorder of the {organ}."
        facts += [(ill, "is_a", organ), (f"gene:{n % 24}", "causes", ill)]
    for n in range(48):
        drug, genes = f"drug:{n}", draw.sample(range(24), 2)
        names[drug] = [f"{stems[n]}mycin", f"{stems[n]}mycin sodium"]
        about[drug] = f"A drug for the {ORGANS[genes[0] % 6]} and the {ORGANS[genes[1] % 6]}."
        facts += [(drug, "targets", f"gene:{gene}") for gene in genes]
        treated = [k for k in range(72) if k % 24 in genes]
        treated.pop(draw.randrange(6))
        treated.append(draw.randrange(72))  # so that not every answer is easy
        for ill in [f"ill:{k}" for k in dict.fromkeys(treated)]:
            facts.append((drug, "treats", ill))
            # Pairs with two relations make training hold triples back for the reranker.
            facts += [(drug, "approved_for", ill)] * (draw.random() < 0.2)
    gaps = [("ill:70", "is_a", "kidney"), ("gene:23", "causes", "ill:71")]
    return [fact for fact in facts if fact not in gaps], names, about


def write_inputs(folder):
    draw = random.Random(0)
    facts, names, about = make_graph(draw)
    stated = [fact for fact in facts if fact[1] in PHRASES]
    stated += [(f"drug:{draw.randrange(48)}", "NA", f"ill:{n % 72}") for n in range(100)]
    draw.shuffle(stated)

    def sentence(head, relation, tail, marks=("{}", "{}")):
        said = [names[entity][-1 if draw.random() < 0.2 else 0] for entity in (head, tail)]
        return draw.choice(PHRASES[relation]).format(*map(str.format, marks, said))

    def labelled(fact):
        text = sentence(*fact, marks=("<e1>{}</e1>", "<e2>{}</e2>"))
        return json.dumps({"text": text, "relation": fact[1]})

    news = [(f"drug:{n}", r, f"ill:{n + 20}") for n, r in enumerate(["treats", "NA"] * 3)]
    noise = {(draw.randrange(60), draw.randrange(2), draw.randrange(60)) for _ in range(400)}
    for name, lines in {
        "facts.tsv": map("\t".join, facts),
        "names.tsv": [f"{entity}\t{name}" for entity in names for name in names[entity]]
        + ["approved_for\tis approved for"],
        "about.tsv": map("\t".join, about.items()),
        "text.txt": [sentence(*fact) for fact in stated * 2],
        "sentences.jsonl": map(labelled, stated[:200]),
        "asked.jsonl": map(labelled, stated[200:220]),
        "news.txt": [sentence(*fact) for fact in news + stated[200:220]],
        "pairs.tsv": [f"{names[h][0]}\t{r}\t{names[t][0]}" for h, r, t in facts if r == "causes"],
        "queries.txt": ["a rare disorder of the skin", "Balomycin is a drug for the heart"],
        "noise.tsv": [f"n{h}\tr{r}\tn{t}" for h, r, t in sorted(noise) if h != t],
    }.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


def stop_after_the_reranker(joiner, folder):
    """The reranker is fitted at 80% of the training, and the checkpoint then holds it."""
    log = folder / "unfinished/log.jsonl"

    def done():
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return json.loads(lines[-1])["done"] if lines else 0

    with subprocess.Popen([joiner, *UNFINISHED.split()], cwd=folder) as training:
        while training.poll() is None and done() < 0.82:
            time.sleep(0.002)
        training.send_signal(signal.SIGTERM)


def main(joiner, folder):
    def run(command):
        words = [joiner, *shlex.split(command), "--json"]
        return json.loads(subprocess.check_output(words, cwd=folder))

    write_inputs(folder)
    for command in BUILD:
        run(command)
    stop_after_the_reranker(joiner, folder)
    answers = {command: run(command) for command in ASK}
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
