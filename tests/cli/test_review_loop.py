"""Three rounds of review through the real command."""

import csv

import numpy as np
import pytest

from joiner import api
from joiner.base.errors import JoinerError


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def fact(row):
    return row["head"], row["relation"], row["tail"]


def save(path, rows, form):
    """Save as a spreadsheet would, which drops the zeros that start a number."""
    rows = [row | {end: int(row[end]) for end in ("head", "tail")} for row in rows]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0]], delimiter=form)
        writer.writeheader()
        writer.writerows(rows)


def test_nothing_decided_is_listed_again_in_three_rounds(joiner, tmp_path):
    random = np.random.default_rng(0)
    pairs = {(h, 100 + h % 5 * 10 + t) for h in range(100) for t in random.integers(10, size=7)}
    (tmp_path / "graph.tsv").write_text(
        "".join(f"{h:05}\tlikes\t{t:05}\n" for h, t in sorted(pairs))
    )
    (tmp_path / "queries.tsv").write_text("00001\tlikes\t?\n?\tlikes\t00100\n")
    lists = {
        "new.csv": ["predict", "--relation", "likes"],
        "asked.tsv": ["predict", "--queries", "queries.tsv", "--top", 3],
        "doubted.csv": ["audit", "--top", 9],
    }
    decided, tables, init = {}, [], []
    for number, form in enumerate([",", ";", "\t", None]):
        # Only the latest round's tables are named, so the earlier ones must be remembered.
        joiner("preprocess", "--triples", "graph.tsv", *tables, "--overwrite")
        joiner("train", "--out", f"runs/{number}", "--threads", 1, "--dim", 16, *init)
        tables, init, earlier = [], ["--init", f"runs/{number}"], {*decided}
        for name, command in lists.items():
            assert joiner(*command, "--out", name, "--overwrite").stdout == ""
            rows = read(tmp_path / name)
            assert rows and all(row["reasons"] and row["label"] == "" for row in rows)
            assert earlier.isdisjoint(map(fact, rows))
            for place, row in enumerate(rows if form else ()):
                if label := ["yes", "no", ""][place % 3]:
                    row["label"] = decided.setdefault(fact(row), label)
            if form:
                save(tmp_path / f"filled-{name}", rows, form)
                tables += "--triples", f"filled-{name}"

    run = api.load(tmp_path / "runs/3")
    facts = {(f.head, f.relation, f.tail) for f in run.audit(top=10_000)}
    assert facts == {(f"{h:05}", "likes", f"{t:05}") for h, t in pairs} - {*decided}
    assert len(decided) > 30 and len(run.ids("entities")) == 150
    for ids, label in decided.items():
        assert run.predict(*ids)[0].known == (label == "yes")
        assert not run.predict(ids[0], None, ids[2])
    assert "already exists" in joiner("audit", "--out", "new.csv", status=1).stderr
    joiner("preprocess", "--triples", "graph.tsv", "--data", "fresh")
    said = joiner("train", "--data", "fresh", "--out", "runs/4", "--threads", 1, *init).stderr
    assert f"lacks {len(decided)} of the decisions" in said


def test_a_table_has_ids_however_the_query_named_them(described, tmp_path):
    run, out = api.Embeddings(described), tmp_path / "list.csv"
    answers = run.predict(None, "built", "=Sum Total", top=2, out=out)
    assert [*map(fact, read(out))] == [(each.id, "built_by", "e0") for each in answers]
    assert read(out)[0]["tail_name"] == "'=Sum Total"
    with pytest.raises(JoinerError, match="has no id in the graph"):
        run.predict(relation="built_by", text=answers[0].name + " junior", out=out, overwrite=True)
    with pytest.raises(JoinerError, match=r"writes no \.xlsx"):
        run.audit(out=tmp_path / "list.xlsx")
