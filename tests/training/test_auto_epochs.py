import pytest

from joiner.config.auto import reranked_epochs


@pytest.mark.parametrize(
    ("triples", "entities", "tokens", "epochs"),
    [
        pytest.param(272_000, 14_500, 270_000, 37, id="a dense graph"),
        pytest.param(272_000, 14_500, 16_000_000, 110, id="the same, teaching a large corpus"),
        pytest.param(2_200_000, 845_000, 1_100_000, 15, id="millions of triples"),
        pytest.param(2_000, 1_500, 30_000, 500, id="a small ontology"),
    ],
)
def test_a_reranked_runs_epochs_follow_its_data(triples, entities, tokens, epochs):
    assert reranked_epochs(triples, entities, tokens) == epochs
