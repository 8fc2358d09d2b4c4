import numpy as np
import pytest

from joiner.base.errors import JoinerError
from joiner.formats.vectors.export import write_vectors
from joiner.formats.vectors.word2vec import read_word2vec


def test_a_binary_vector_may_look_like_text(tmp_path):
    (tmp_path / "v.bin").write_bytes(b"1 1\nword E8K>\n")
    keys, vectors = read_word2vec(tmp_path / "v.bin")
    assert (keys, vectors.tobytes()) == (["word"], b"E8K>")


@pytest.mark.parametrize(
    ("keys", "end"),
    [(["%20", "50%de", "%41", "A"], " \n"), (["%20", "%41", "A"], "\n"), (["a%20b"], " \n")],
)
def test_other_tools_keys_are_as_written_and_survive_an_export(tmp_path, keys, end):
    (tmp_path / "v.vec").write_text(f"{len(keys)} 2\n" + "".join(f"{k} 1 2{end}" for k in keys))
    found, vectors = read_word2vec(tmp_path / "v.vec")
    assert found == keys
    write_vectors(["</s>", *keys[1:], "a b"], np.vstack([vectors, [3, 4]]), tmp_path / "own.txt")
    assert read_word2vec(tmp_path / "own.txt")[0] == ["</s>", *keys[1:], "a b"]


@pytest.mark.parametrize(("letter", "cut"), [("é", 1), ("北", 1), ("北", 2), ("😀", 1)])
def test_a_word_cut_inside_a_character_is_read_as_in_binary(tmp_path, letter, cut):
    key = (letter * 30).encode()[:-cut]
    (tmp_path / "v.txt").write_bytes(b"2 2\n</s> 0 0 \n%b 0.5 2 \n" % key)
    (tmp_path / "v.bin").write_bytes(b"2 1\n</s> \0\0\0\0\n%b \0\0\0\0\n" % key)
    keys, vectors = read_word2vec(tmp_path / "v.txt")
    assert keys == read_word2vec(tmp_path / "v.bin")[0] == ["</s>", letter * 29 + "\ufffd"]
    assert vectors[1].tolist() == [0.5, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1 2\ncaf\xe9 1.0 2.0\n", "line 2: .*not UTF-8"),
        (b"\xba\x16O/\x0c\0\0\0", r"the \.vec file"),
    ],
)
def test_another_encoding_or_a_fasttext_model_is_named(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(JoinerError, match=message):
        read_word2vec(tmp_path / "v")
