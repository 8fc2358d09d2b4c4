from joiner.formats.vectors import read_word2vec


def test_a_binary_vector_may_look_like_text(tmp_path):
    (tmp_path / "v.bin").write_bytes(b"1 1\nword E8K>\n")
    keys, vectors = read_word2vec(tmp_path / "v.bin")
    assert (keys, vectors.tobytes()) == (["word"], b"E8K>")
