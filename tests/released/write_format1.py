"""Write samples of every stored kind with a released joiner, and record what it answers.

    python tests/released/write_format1.py PATH/TO/RELEASED/joiner tests/released/format1

format1 is from commit 9f5951a. A folder is written once, at its release, and never again.
"""

import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

TRAIN = "--dim 20 --threads 1 --epochs 20 --graph-epochs 20"
BUILD = [
    "preprocess --text text.txt --triples train.tsv --valid valid.tsv --test test.tsv "
    "--titles titles.tsv",
    "preprocess --text text.txt --triples train.tsv --titles titles.tsv --data own-anchors",
    "anchors --data own-anchors --kind all --from anchors.csv",
    f"train --out run {TRAIN}",
    "train transd --out transd --dim 20 --threads 1 --graph-epochs 20",
    f"sweep --beta 0,0.001 --seeds 1 --out sweep {TRAIN}",
    "jointspace fit run --pairs pairs.tsv --out space",
    "eval relations run --sentences sentences.jsonl --save extractor",
]
UNFINISHED = "train --out unfinished --dim 20 --threads 1 --epochs 3000 --graph-epochs 3000"
ASK = [
    "anchors --list",
    "anchors --list --data own-anchors",
    "nearest --run run Drugaa",
    "analogy --run run drugaa illaa drugbb",
    "predict --run run --head Drugaa --relation treats --known mark --top 50",
    "predict --run transd --tail Illbb --relation treats --known mark --top 50",
    "eval links run",
    "eval links transd",
    "eval alignment run",
    f"sweep --beta 0,0.001 --seeds 1 --out sweep {TRAIN}",
    "jointspace predict space --pairs pairs.tsv",
    "extract extractor --sentences sentences.jsonl",
]


def write_inputs(folder):
    draw = random.Random(0)
    drugs, ills = ([f"{kind}{2 * c}" for c in "abcdefgh"] for kind in ("Drug", "Ill"))
    pairs = draw.sample([(drug, ill) for drug in drugs for ill in ills], 40)
    facts = [(drug, draw.choice(["treats", "causes"]), ill) for drug, ill in pairs]
    rows = ["\t".join(fact) for fact in facts]
    text = [f'Doctors say <a href="{h}">{h}</a> often {r} {t} here.' for h, r, t in facts * 3]
    sentences = [{"text": f"<e1>{h}</e1> {r} <e2>{t}</e2>", "relation": r} for h, r, t in facts]
    for name, lines in {
        "text.txt": text,
        "train.tsv": rows[6:],
        "valid.tsv": rows[:3],
        "test.tsv": rows[3:6],
        "titles.tsv": [f"{drug}\t{drug}" for drug in drugs],
        "anchors.csv": ["word,entity", "doctors,Drugaa"],
        "pairs.tsv": [row for row in rows if "treats" in row],
        "sentences.jsonl": map(json.dumps, sentences),
    }.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


def main(joiner, folder):
    def run(command):
        words = [joiner, *command.split(), "--json"]
        return json.loads(subprocess.check_output(words, cwd=folder))

    write_inputs(folder)
    for command in BUILD:
        run(command)
    log = folder / "unfinished/log.jsonl"
    with subprocess.Popen([joiner, *UNFINISHED.split()], cwd=folder) as training:
        while not (log.exists() and log.read_text().count("\n") > 20):
            time.sleep(0.01)
        training.send_signal(signal.SIGTERM)
    answers = {command: run(command) for command in ASK}
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
