"""How answers look in a notebook."""

from joiner.queries.answers import Answer, RowAnswer


def test_an_answer_shows_only_the_fields_that_apply():
    fields = "id='a', name='A', kind='word', score=0.0"
    assert repr(Answer("a", "A", "word", 0.0, known=False)) == f"Answer({fields}, known=False)"
    row = RowAnswer("a", "A", "word", 0.0, line=2, query="a ?")
    assert repr(row) == f"RowAnswer({fields}, line=2, query='a ?')"
