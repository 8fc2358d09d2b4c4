"""Train on WordNet with and without coupling, and show what was learnt."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from joiner import load
from joiner.store.run import Run
from joiner_cli.output import show_table
from scripts import command
from scripts.demo import wordnet

FOLDER = Path("build/demo")
GRAPH_EPOCHS = 40  # these and the text's are fewer than the default, to be done quickly
RUNS = {
    "apart": ["--beta", 0, "--no-rerank", "--epochs", 1],  # only its graph is scored
    "coupled": ["--epochs", 10],
}
NEIGHBOURS, ANSWERS, REASONS = 5, 3, 2  # that are shown
WORDS = ["guitar", "volcano", "wheat", "physics", "france"]
RELATIONS = ["is a kind of", "is an instance of", "is a part of", "has the topic"]

joiner = partial(command.joiner, folder=FOLDER)


def main() -> None:
    start = time.perf_counter()
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(
        f"Writing WordNet 3.0 (Princeton University) as glosses and triples in {FOLDER}", flush=True
    )
    wordnet.write_inputs(wordnet.installed_folder(), FOLDER)

    inputs = "--descriptions glosses.tsv --triples triples.tsv --names names.tsv"
    shares = "--valid-share 0.01 --test-share 0.01"
    sizes = joiner("preprocess", *inputs.split(), *shares.split(), "--overwrite")
    anchors = joiner("anchors")["anchors"]
    for name, options in RUNS.items():
        out = "--out", f"runs/{name}", "--overwrite"
        joiner("train", *options, "--graph-epochs", GRAPH_EPOCHS, *out)
    scores = [column for name in RUNS for column in score(f"runs/{name}")]
    joiner("export", "runs/coupled", "--what", "entities", "--out", "entities.txt", "--overwrite")

    print(
        f"\n{sizes['tokens']:,} tokens, {sizes['words']:,} words, {sizes['entities']:,} entities, "
        f"{sum(sizes['triples'].values()):,} triples, {anchors:,} anchors"
    )
    run = Run.open(FOLDER / "runs/coupled")
    show_neighbours(run)
    show_links(run)
    print("\nFiltered ranks of held-out links: without coupling, with it, and then reranked\n")
    rows = [[label, *(each[label] for each in scores)] for label in scores[0]]
    show_table(["", "Vectors, apart", "Vectors, coupled", "Reranked"], rows)
    print(f"Guessing would give a mean rank of {sizes['entities'] // 2:,}.")
    print(f"\nDone in {time.perf_counter() - start:.0f} s. The files are in {FOLDER}.")


def score(run: str) -> list[dict[str, float]]:
    """Return the figures of the vectors alone, and then those of the reranker if there is one."""
    links = joiner("eval", "links", run)
    return [
        {
            "MRR": each["filtered"]["mrr"],
            "Hits@10": each["filtered"]["hits@10"],
            "Mean rank": round(each["filtered"]["mean_rank"]),
        }
        for each in ([links["vectors"], links] if links["reranked"] else [links])
    ]


def show_neighbours(run: Run) -> None:
    print("\nNeighbours of a word, among the words and among the entities\n")
    model, rows = load(run.path), []
    for word in WORDS:
        for among in "words", "entities":
            answers = model.nearest(word, among=among, top=NEIGHBOURS)
            label = word if among == "words" else ""
            rows.append([label, among, ", ".join(answer.name for answer in answers)])
    show_table(["", "", ""], rows, labels=3)


def show_links(run: Run) -> None:
    print("\nHeld-out triples, drawn at random, with the right answer in [brackets].")
    print("Each prediction has its probability, and the first has its reasons.")
    model, graph = load(run.path), run.graph
    test = np.random.default_rng(0).permutation(run.open_dataset().graph.test)
    for name in RELATIONS:
        head, relation, tail = test[test[:, 1] == graph.relations.index(name)][0]
        rows = graph.train[(graph.train[:, 0] == head) & (graph.train[:, 1] == relation), 2]
        trained, right = {graph.entities[row] for row in rows}, graph.entities[tail]
        # A held-out triple counts as known, so hiding the known ones would hide the answer.
        answers = model.predict(
            graph.entities[head], name, top=ANSWERS + len(trained), known="mark", explain=True
        )
        print(f"\n{graph.names[head][0]} {name} [{graph.names[tail][0]}]")
        for place, answer in enumerate([a for a in answers if a.id not in trained][:ANSWERS]):
            title = f"[{answer.name}]" if answer.id == right else answer.name
            print(f"  {answer.probability:.2f}  {title}")
            for reason in (answer.reasons or [])[:REASONS] if place == 0 else ():
                print(f"          {reason}")


if __name__ == "__main__":
    main()
