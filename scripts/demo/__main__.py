"""Train on WordNet with and without coupling, and show what was learnt."""

import time
from functools import partial
from pathlib import Path

from joiner import load
from joiner.store.run import Run
from joiner_cli.output import show_table
from scripts import command
from scripts.demo import examples, wordnet

FOLDER = Path("build/demo")
BETAS = {"apart": 0, "coupled": 0.001}
SCHEDULE = ["--epochs", 15, "--graph-epochs", 40]  # shorter than the default, to be done quickly
SHOWN = 5
WORDS = ["guitar", "volcano", "wheat", "physics", "france"]
RELATIONS = ["is a kind of", "is an instance of", "is a part of", "has the topic"]

joiner = partial(command.joiner, folder=FOLDER)


def main() -> None:
    start = time.perf_counter()
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(f"Writing WordNet 3.0 (Princeton University) as text and triples in {FOLDER}", flush=True)
    wordnet.write_inputs(wordnet.installed_folder(), FOLDER)

    inputs = "--text glosses.txt --triples triples.tsv --valid-share 0.01 --test-share 0.01"
    sizes = joiner("preprocess", *inputs.split(), "--names", "names.tsv", "--overwrite")
    anchors = joiner("anchors")["anchors"]
    for name, beta in BETAS.items():
        joiner("train", "--beta", beta, *SCHEDULE, "--out", f"runs/{name}", "--overwrite")
    scores = [score(f"runs/{name}") for name in BETAS]
    joiner("export", "runs/coupled", "--what", "entities", "--out", "entities.txt", "--overwrite")

    print(
        f"\n{sizes['tokens']:,} tokens, {sizes['words']:,} words, {sizes['entities']:,} entities, "
        f"{sum(sizes['triples'].values()):,} triples, {anchors:,} anchors"
    )
    run = Run.open(FOLDER / "runs/coupled")
    show_neighbours(run)
    show_links(run)
    print("\nScores, without coupling and with it\n")
    header = ["", *(f"--beta {beta}" for beta in BETAS.values())]
    show_table(header, [[label, *(each[label] for each in scores)] for label in scores[0]])
    print(f"Guessing would give a mean rank of {sizes['entities'] // 2:,}.")
    print(f"\nDone in {time.perf_counter() - start:.0f} s. The files are in {FOLDER}.")


def score(run: str) -> dict[str, float]:
    links = joiner("eval", "links", run)["filtered"]
    alignment = joiner("eval", "alignment", run)
    return {
        "An anchor's word has its entity nearest": alignment["hits@1"],
        "Held-out links: filtered MRR": links["mrr"],
        "Held-out links: filtered Hits@10": links["hits@10"],
        "Held-out links: filtered mean rank": round(links["mean_rank"]),
    }


def show_neighbours(run: Run) -> None:
    print("\nNeighbours of a word, among the words and among the entities\n")
    model, rows = load(run.path), []
    for word in WORDS:
        for among in "words", "entities":
            answers = model.nearest(word, among=among, top=SHOWN)
            label = word if among == "words" else ""
            rows.append([label, among, ", ".join(answer.name for answer in answers)])
    show_table(["", "", ""], rows, labels=3)


def show_links(run: Run) -> None:
    print("\nPredicted links, with the right answer in [brackets]. These are held-out triples,")
    print(f"drawn at random among entities with {examples.KNOWN_FROM} or more training triples.\n")
    names = [aliases[0] for aliases in run.graph.names]
    model, ids, test = load(run.path), run.graph.entities, run.open_dataset().graph.test
    for head, relation, tail in examples.sample_questions(run, test, RELATIONS, each=2):
        answers = model.predict(ids[head], run.graph.relations[relation], top=SHOWN + 1)
        tails = [answer for answer in answers if answer.id != ids[head]][:SHOWN]
        print(f"{names[head]} {run.graph.relations[relation]} [{names[tail]}]")
        print("   ", ", ".join(f"[{t.name}]" if t.id == ids[tail] else t.name for t in tails))


if __name__ == "__main__":
    main()
