"""From a corpus and a graph to new facts, in a world whose text states more than its graph."""

import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import joiner as api
from joiner.base.errors import JoinerError
from joiner.predict.known import KnownFacts
from joiner.relations.extraction import distant_supervision, expectations, pooling
from joiner.text import reading

PEOPLE, TOWNS, IN_GRAPH = 240, 30, 170
WORDING = {
    "born_in": ["{} was born in {}.", "{1} is the birthplace of {0}."],
    "works_in": ["{} has an office in {}.", "These days {} works in {}."],
    "NA": ["{} once read a book about {}.", "{1} sent a letter to {0}."],
}


@pytest.fixture(scope="module")
def stated():
    random = np.random.default_rng(0)
    return [
        (f"P{person}", relation, f"Town{town}", wordings[random.integers(2)])
        for person in range(PEOPLE)
        for town, (relation, wordings) in zip(
            random.permutation(TOWNS), WORDING.items(), strict=False
        )
    ]


def is_in_graph(head, relation):
    return relation != "NA" and int(head[1:]) < IN_GRAPH


@pytest.fixture(scope="module")
def folder(stated, tmp_path_factory):
    """The text is deleted after preprocessing, so the extractor has only the dataset."""
    folder = tmp_path_factory.mktemp("extraction")
    text = " ".join(wording.format(head, tail) for head, _, tail, wording in stated)
    triples = [row[:3] for row in stated if is_in_graph(*row[:2])]
    triples += [(f"P{person}", "is", "human") for person in range(PEOPLE)]
    (folder / "gone.txt").write_text(text)
    (folder / "graph.tsv").write_text("".join("\t".join(triple) + "\n" for triple in triples))
    (folder / "names.tsv").write_text("born_in\tplace of birth\n")
    graph = {"triples": folder / "graph.tsv", "names": folder / "names.tsv"}
    api.make_dataset(text=folder / "gone.txt", **graph, data=folder / "data")
    (folder / "gone.txt").rename(folder / "text.txt")
    run = api.train(data=folder / "data", out=folder / "run", settings={"threads": 1})
    run.fit_extractor(folder / "distant")
    return folder


def facts_in(text, extractor, tmp_path, **options):
    (tmp_path / "new.txt").write_text(text)
    found = api.extract_facts(extractor, tmp_path / "new.txt", **options)
    return {fact[:3]: fact for fact in found}


def test_the_corpus_gives_the_facts_that_the_graph_lacks(folder, stated, joiner):
    found = joiner.json("extract", folder / "distant", "--text", folder / "text.txt")["results"]
    listed = {(fact["head"], fact["relation"], fact["tail"]): fact for fact in found}
    true = {row[:3]: row[3].format(row[0], row[2]) for row in stated if row[1] != "NA"}
    assert not listed.keys() - true.keys()
    assert len(listed) > 0.97 * len(true)
    for triple, fact in listed.items():
        assert fact["new"] != is_in_graph(*triple[:2])
        assert (fact["sentence"], fact["file"]) == (true[triple], str(folder / "text.txt"))
    chances = [fact["probability"] for fact in found]
    assert chances == sorted(chances, reverse=True)


def test_the_users_own_spans_replace_the_names_that_are_found(folder, joiner):
    (joiner.folder / "a.txt").write_text("P201 was born in Town4. Pat was born in Rome.")
    (joiner.folder / "m.csv").write_text(
        "document,start,end,id\na.txt,24,27,P200\na.txt,40,44,Town3"
    )
    found = joiner.json("extract", folder / "distant", "--text", "a.txt", "--mentions", "m.csv")
    assert [(fact["head"], fact["tail"]) for fact in found["results"]] == [("P200", "Town3")]


def test_the_list_can_be_passed_to_preprocess(folder, joiner):
    listed = joiner("extract", folder / "distant", "--text", folder / "text.txt", "--known=hide")
    rows = list(csv.DictReader(listed.stdout.splitlines(), delimiter="\t"))
    assert len(rows) > 100 and {row["status"] for row in rows} == {"new"}
    names = {row["relation"]: row["relation_name"] for row in rows}
    assert names == {"born_in": "place of birth", "works_in": "works_in"}
    (joiner.folder / "new.tsv").write_text(listed.stdout)
    sizes = joiner.json("preprocess", "--triples", folder / "graph.tsv", "--triples", "new.tsv")
    assert sizes["relations"] == 3
    assert sizes["triples"]["train"] == len(rows) + 2 * IN_GRAPH + PEOPLE


def test_sentences_are_pooled_over_files_and_a_denial_counts_against(folder, tmp_path):
    def chance(*texts):
        shutil.rmtree(tmp_path / "docs", ignore_errors=True)
        (tmp_path / "docs").mkdir()
        for text, name in zip(texts, ["a.md", "b.html"], strict=False):
            (tmp_path / "docs" / name).write_text(text)
        found = api.extract_facts(folder / "distant", tmp_path / "docs", min_probability=0)
        return {fact[:3]: fact for fact in found}.get(("P200", "born_in", "Town3"))

    once = chance("# Notes\n\n**P200** was born in Town3.")
    twice = chance("P200 was born in Town3.", "<p>Town3 is the birthplace of P200.</p>")
    assert twice.probability > once.probability > 0.7
    assert (once.sentences, twice.sentences) == (1, 2)
    assert chance("Nothing here.", "<p>P200 was born in Town3.</p>").file.endswith("b.html")
    assert chance("P200 was born in Town3.", "P200 was never born in Town3.").probability < 0.7
    assert chance("P200 was not born in Town3.") is None


def test_every_sentence_of_a_fact_is_traced_to_its_characters(folder, joiner, monkeypatch):
    documents = {
        "first": "Cafe\u0301 &amp; bar. P200 was born in Town3. P201 was not born in Town4.",
        "second": "Nothing here.\n" * 200 + "Town3 is the birthplace of P200. P1 painted Town2.",
    }
    rows = (json.dumps({"id": key, "text": text}) for key, text in documents.items())
    (joiner.folder / "news.jsonl").write_text("\n".join(rows))
    call = "extract", folder / "distant", "--text", "news.jsonl", "--all-sentences", "all.csv"
    (fact,) = joiner.json(*call)["results"]
    written = (joiner.folder / "all.csv").read_text("utf-8-sig")
    sentences = list(csv.DictReader(written.splitlines()))
    assert [row["document"] for row in sentences] == ["first", "second"] and fact["sentences"] == 2
    assert fact["sentence"] == max(sentences, key=lambda row: float(row["probability"]))["sentence"]
    for row in fact, *sentences:
        text = documents[row["document"]]
        spans = [text[int(row[f"{x}start"]) : int(row[f"{x}end"])] for x in ("", "head_", "tail_")]
        assert spans == [row["sentence"], "P200", "Town3"] and row["file"] == "news.jsonl"
    assert "--overwrite" in joiner(*call, status=1).stderr
    assert "of its own" in joiner(*call, "--out", "all.csv", "--overwrite", status=2).stderr

    monkeypatch.chdir(joiner.folder)
    monkeypatch.setattr(reading, "BATCH_SIZE", 100)
    api.extract_facts(folder / "distant", "news.jsonl", all_sentences="batches.csv")
    in_batches = csv.DictReader((joiner.folder / "batches.csv").read_text("utf-8-sig").splitlines())
    for row, before in zip(in_batches, sentences, strict=True):
        assert row | {"probability": ""} == before | {"probability": ""}


def test_every_phrasing_of_a_few_facts_is_learnt(tmp_path):
    wordings = [
        "Variants of {} raise the risk of {}.",
        "{} is tied to {}.",
        "Mutations in {} cause {}.",
    ]
    pairs = [(f"G{n}", f"D{n}") for n in range(13)]
    lines = [wording.format(*pair) for pair in pairs[:12] for wording in wordings]
    lines += [f"G{n} was sequenced before D{(n + 3) % 12} had a name." for n in range(12)]
    triples = [f"{gene}\tcauses\t{disease}" for gene, disease in pairs[:12]]
    triples += [f"{name}\tis\t{name[0]}s" for pair in pairs for name in pair]
    (tmp_path / "text").write_text("\n".join(lines))
    (tmp_path / "graph").write_text("\n".join(triples))
    api.make_dataset(text=tmp_path / "text", triples=tmp_path / "graph", data=tmp_path / "data")
    run = api.train(data=tmp_path / "data", out=tmp_path / "run", settings={"threads": 1})
    run.fit_extractor(tmp_path / "ex")
    for wording in wordings:
        found = facts_in(wording.format(*pairs[12]), tmp_path / "ex", tmp_path)
        assert list(found) == [("G12", "causes", "D12")]


def test_words_that_were_never_seen_state_nothing(folder, tmp_path):
    assert not facts_in("P200 painted Town3. Town4 banned P201.", folder / "distant", tmp_path)
    assert not facts_in("", folder / "distant", tmp_path)


def test_marked_sentences_are_labelled_too(folder, tmp_path):
    lines = [
        "<e1>P200</e1> was born in <e2>Town3</e2>.",
        "<e1>P1</e1> was not born in <e2>Town3</e2>",
    ]
    (tmp_path / "marked").write_text("\n".join(lines))
    rows = api.extract(folder / "distant", tmp_path / "marked")
    assert [row.relation for row in rows] == ["born_in", "NA"]
    assert [row.relation_name for row in rows] == ["place of birth", "NA"]


def test_tables_of_scores_show_the_names_of_relations(folder, joiner):
    assert "place of birth" in joiner("extractor", folder / "run", "--out", "ex").stdout
    graph = "--triples", folder / "graph.tsv", "--names", folder / "names.tsv"
    joiner("preprocess", *graph, "--test-share", "0.1")
    joiner("train", "transe", "--graph-epochs", "1")
    assert "place of birth" in joiner("eval", "links", "--by-relation").stdout


def labelled(path, rows):
    with path.open("w") as file:
        for head, relation, tail, wording in rows:
            tokens = wording.replace(".", " .").format(head, tail).split()
            ends = {
                role: {"name": name, "pos": [tokens.index(name), tokens.index(name) + 1]}
                for role, name in {"h": head, "t": tail}.items()
            }
            print(json.dumps({"token": tokens, "relation": relation, **ends}), file=file)
    return path


def test_labelled_sentences_serve_a_run_with_no_graph(folder, stated, joiner):
    joiner("preprocess", "--text", folder / "text.txt")
    joiner("train", "skipgram")
    assert "--sentences" in joiner("extractor", "--out", "ex", status=1).stderr
    sentences = labelled(joiner.folder / "s.jsonl", stated[:180])
    scores = joiner.json("extractor", "--sentences", sentences, "--out", "ex")["relations"]
    assert scores["born_in"]["pairs"] == 60 and scores["born_in"]["recall"] > 0.9
    text = "Town1 is the birthplace of P2. P3 has an office in Town1, and P4 was not born in Town1."
    found = facts_in(text, joiner.folder / "ex", joiner.folder)
    assert {("P2", "born_in", "Town1"), ("P3", "works_in", "Town1")} <= found.keys()
    assert not [fact for fact in found if fact[:2] == ("P4", "born_in") or "Town" in fact[0]]

    marked = [
        f"<e1>P{n}</e1> was {word}born in <e2>Oz</e2> ." for n, word in enumerate(["", "not "])
    ]
    (joiner.folder / "marked").write_text("\n".join(marked))
    rows = joiner.json("extract", "ex", "--sentences", "marked")["results"]
    assert [row["relation"] for row in rows] == ["born_in", "NA"]


def test_a_label_may_be_stated_by_a_negation(folder, stated, tmp_path):
    rows = [
        (head, "shuns", tail, "{} does not go to {}.")
        if relation == "NA"
        else (head, relation, tail, wording)
        for head, relation, tail, wording in stated[:180]
    ]
    api.load(folder / "run").fit_extractor(
        tmp_path / "ex", sentences=labelled(tmp_path / "s", rows)
    )
    text = "P200 does not go to Town3. P201 was not born in Town4."
    assert list(facts_in(text, tmp_path / "ex", tmp_path)) == [("P200", "shuns", "Town3")]


def test_memory_is_bounded_by_sampling_pairs_and_dropping_unlikely_facts(
    folder, tmp_path, monkeypatch
):
    whole = api.extract_facts(folder / "distant", folder / "text.txt")
    monkeypatch.setattr(reading, "BATCH_SIZE", 2_000)
    monkeypatch.setattr(distant_supervision, "MAX_CONTEXTS", 200)
    fitted = api.load(folder / "run").fit_extractor(tmp_path / "ex", text=folder / "text.txt")
    assert 20 < fitted["relations"]["born_in"]["pairs"] < 0.7 * IN_GRAPH
    assert fitted["relations"]["born_in"]["precision"] > 0.8
    monkeypatch.setattr(pooling, "MAX_FACTS", 50)
    few = api.extract_facts(folder / "distant", folder / "text.txt")
    assert 40 <= len(few) <= 100 < len(whole)


def test_the_graph_does_not_sway_the_probability_but_has_its_own(tmp_path, monkeypatch):
    """People live where their firm is. The text gives some the right town and some a wrong one."""
    random, triples, lines, is_right = np.random.default_rng(0), [], [], {}
    triples += [(f"Firm{firm}", "based_in", f"Town{firm}") for firm in range(TOWNS)]
    for person in range(600):
        home, other = random.permutation(TOWNS)[:2]
        triples.append((f"P{person}", "works_at", f"Firm{home}"))
        if person < 540:
            triples.append((f"P{person}", "lives_in", f"Town{home}"))
            lines += [f"P{person} lives in Town{home}.", f"P{person} wrote about Town{other}."]
        else:
            is_right[f"P{person}"] = person % 2 == 0
            lines.append(f"P{person} lives in Town{other if person % 2 else home}.")
    (tmp_path / "text").write_text("\n".join(lines))
    (tmp_path / "graph").write_text("".join("\t".join(triple) + "\n" for triple in triples))
    api.make_dataset(text=tmp_path / "text", triples=tmp_path / "graph", data=tmp_path / "data")
    run = api.train(data=tmp_path / "data", out=tmp_path / "run")
    run.fit_extractor(tmp_path / "ex")
    found = api.extract_facts(tmp_path / "ex", tmp_path / "text")
    assert {fact.expected for fact in found if not fact.new} == {1}
    new = [fact for fact in found if fact.new and fact.relation == "lives_in"]
    assert len(new) > 55 and np.mean([(f.expected > 0.2) == is_right[f.head] for f in new]) > 0.9
    for fact in new[:3]:
        (answer,) = run.predict(head=fact.head, relation=fact.relation, tail=fact.tail)
        assert fact.expected == pytest.approx(answer.probability, rel=1e-3)

    monkeypatch.setattr(expectations, "FREE_QUERIES", 3)
    monkeypatch.setattr(expectations, "CHARACTERS_PER_QUERY", len("\n".join(lines)) // 2 - 10)
    few = api.extract_facts(tmp_path / "ex", tmp_path / "text", known="hide")
    assert [fact.expected is not None for fact in few] == [n < 5 for n in range(len(few))]


def test_a_second_answer_is_a_change_where_the_relation_usually_has_one(folder, stated, joiner):
    born = {head: tail for head, relation, tail, _ in stated if relation == "born_in"}
    other = next(town for town in born.values() if town != born["P1"])
    lines = [
        f"{a} was born in {b}." for a, b in [("P1", other), ("P2", born["P2"]), ("P200", other)]
    ]
    (joiner.folder / "news.txt").write_text("\n".join(lines))
    call = "extract", folder / "distant", "--text", "news.txt"
    found = {row["head"]: row for row in joiner.json(*call)["results"]}
    assert {
        head: (row["new"], row["changed"], row["other_answer"]) for head, row in found.items()
    } == {
        "P1": (True, True, born["P1"]),
        "P2": (False, False, None),
        "P200": (True, False, None),
    }
    rows = csv.DictReader(joiner(*call).stdout.splitlines(), delimiter="\t")
    assert {r["head"]: r["status"] for r in rows} == {"P1": "changed", "P2": "known", "P200": "new"}
    joiner(*call, "--out", "list.tsv")
    assert f"The graph has {born['P1']} instead." in (joiner.folder / "list.tsv").read_text()


def test_either_end_may_have_another_answer():
    """A town has one mayor, who may govern several. A person visits any number of towns."""
    facts = [[town % 10, 0, 100 + town] for town in range(30)]
    facts += [[town % 10, 1, 100 + town // 2] for town in range(60)]
    sizes = SimpleNamespace(entities=200, relations=2)
    graph = SimpleNamespace(sizes=sizes, keys=lambda _: ["governs", "visits"])
    known = KnownFacts(graph, np.array(facts, np.int32), np.empty((0, 3), np.int32))
    asked = np.array(
        [[5, 0, 103], [-1, 0, 103], [5, 0, 150], [5, 0, -1], [5, 1, 103], [5, -1, 103]]
    )
    assert expectations.other_answers(known, asked).tolist() == [3, 3, -1, -1, -1, -1]


def test_an_alias_teaches_a_phrase_and_a_yes_adds_a_new_name(folder, joiner):
    (joiner.folder / "phrases.csv").write_text("id,name\nworks_in,commutes to\n")
    (joiner.folder / "news.txt").write_text("Every day, Ada Byron commutes to Town3.")
    assert not joiner.json("extract", folder / "distant", "--text", "news.txt")["results"]
    joiner("extractor", folder / "run", "--names", "phrases.csv", "--out", "ex")
    (fact,) = joiner.json("extract", "ex", "--text", "news.txt")["results"]
    keys = "head", "relation_name", "tail", "new_head", "new_tail", "expected"
    assert [fact[key] for key in keys] == ["Ada Byron", "works_in", "Town3", True, False, None]

    joiner("extract", "ex", "--text", "news.txt", "--out", "list.tsv")
    table = joiner.folder / "list.tsv"
    table.write_text(table.read_text().removesuffix("\n") + "yes\n")
    joiner("preprocess", "--triples", folder / "graph.tsv", "--triples", table)
    assert "Ada Byron" in (joiner.folder / "data/names.txt").read_text().splitlines()


def test_one_file_may_have_its_own_encoding(folder, joiner):
    (joiner.folder / "old.txt").write_bytes(
        "P200 was born in Town3, près de Paris.".encode("cp1252")
    )
    call = "extract", folder / "distant", "--text", "old.txt", "--min-probability", 0.05
    assert "old.txt=cp1252" in joiner(*call, status=1).stderr
    assert "près" in joiner(*call, "--encoding", "old.txt=cp1252").stdout


def test_what_cannot_be_done_is_explained(folder, tmp_path, joiner):
    (tmp_path / "other.txt").write_text("Nobody is named here.")
    unstated = joiner(
        "extractor", folder / "run", "--text", tmp_path / "other.txt", "--out", "named"
    )
    assert "only from their names" in unstated.stderr
    api.make_dataset(triples=[("a", "P1", "b"), ("b", "P1", "c")], data=tmp_path / "data")
    unnamed = api.train(data=tmp_path / "data", out=tmp_path / "run", settings={"graph_epochs": 1})
    with pytest.raises(JoinerError, match="Only 0 training triples"):
        unnamed.fit_extractor(tmp_path / "ex", text=tmp_path / "other.txt")
    assert not (tmp_path / "ex").exists()
    assert "--text for raw text" in joiner("extract", folder / "distant", status=2).stderr
    assert (
        "--overwrite"
        in joiner("extractor", folder / "run", "--out", folder / "distant", status=1).stderr
    )


def test_reviewed_facts_are_not_extracted_again(folder, tmp_path):
    text, out = folder / "text.txt", tmp_path / "list.csv"
    first = api.extract_facts(folder / "distant", text, out=out)
    header, *rows = out.read_text("utf-8-sig").splitlines()
    assert len(rows) == len(first) and first[0].sentence in rows[0]
    out.write_text("\n".join([header, f"{rows[0]}yes", f"{rows[1]}no", *rows[2:]]))
    (tmp_path / "false.tsv").write_text("\t".join(first[2][:3]))
    graph = {"triples": [folder / "graph.tsv", out], "false": tmp_path / "false.tsv"}
    api.make_dataset(text=text, **graph, data=tmp_path / "data")
    run = api.train(data=tmp_path / "data", out=tmp_path / "run", settings={"threads": 1})
    run.fit_extractor(tmp_path / "again")
    again = {fact[:3] for fact in api.extract_facts(tmp_path / "again", text, min_probability=0.1)}
    assert [fact[:3] in again for fact in first[:4]] == [False, False, False, True]
