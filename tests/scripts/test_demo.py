from scripts.demo.wordnet import merged_triples, parse_synset, write_inputs

FILES = {
    "noun": [
        "  1 A licence | indented by two spaces",
        "00000010 05 n 02 dog 0 domestic_dog 0 002 @ 00000020 n 0000 + 00000010 v 0101 | a pet",
        '00000020 05 n 01 animal 0 001 ~ 00000010 n 0000 | a creature; "animals move"  ',
    ],
    "verb": ["00000010 38 v 01 dog 0 001 + 00000010 n 0101 01 + 02 00 | to follow"],
    "adj": [
        "00000010 00 a 01 near 0 002 & 00000020 a 0000 + 00000010 a 0101 | not far",
        "00000020 00 s 01 at_hand(p) 0 001 & 00000010 a 0000 | close by",
    ],
    "adv": ["00000010 02 r 01 soon 0 000 | before long"],
}


def test_wordnet_becomes_descriptions_names_and_triples_stated_once(tmp_path):
    for part, lines in FILES.items():
        (tmp_path / f"data.{part}").write_text("\n".join(lines) + "\n", newline="\r\n")
    write_inputs(tmp_path, tmp_path)

    def lines(name):
        return (tmp_path / name).read_text().splitlines()

    assert lines("glosses.tsv")[:4] == [
        "id\tgloss",
        "00000010-n\ta pet",
        '00000020-n\ta creature; "animals move"',
        "00000010-v\tto follow",
    ]
    assert lines("names.tsv")[:2] == ["00000010-n\tdog", "00000010-n\tdomestic dog"]
    assert "00000020-a\tat hand" in lines("names.tsv")
    assert lines("triples.tsv") == [
        "00000010-a\tis similar to\t00000020-a",
        "00000010-n\tis a kind of\t00000020-n",
        "00000010-n\tshares a root with\t00000010-v",
    ]


def test_lemmas_are_counted_in_hexadecimal():
    lemmas = " ".join(f"word{number} 0" for number in range(16))
    synset = parse_synset(f"00000010 05 n 10 {lemmas} 001 %p 00000020 n 0000 | a whole")
    assert len(synset.lemmas) == 16
    assert merged_triples([synset]) == [("00000020-n", "is a part of", "00000010-n")]
