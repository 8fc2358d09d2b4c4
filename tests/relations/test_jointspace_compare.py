import numpy as np
import pytest

from joiner.relations.jointspace.baselines import TrainingPairs
from joiner.relations.jointspace.compare import BASELINES, VARIANTS, _outcome
from joiner.relations.jointspace.graph_baselines import DECAYS, DIM, Rescal, TransE
from joiner.relations.jointspace.splits import LabelledPairs, PairSplit, split_pairs, split_terms

TERMS = 60


def grid():
    pairs = np.argwhere(np.ones((TERMS, TERMS)))
    return LabelledPairs(pairs, pairs[:, 0] % 6 == pairs[:, 1] % 6)


def write_vectors(path, prefix, dim):
    random = np.random.default_rng(dim)
    table = random.normal(size=(6, dim))[np.arange(TERMS) % 6]
    table += 0.1 * random.normal(size=table.shape)
    rows = [f"{prefix}{i} {' '.join(map(str, row))}\n" for i, row in enumerate(table)]
    path.write_text(f"{TERMS} {dim}\n{''.join(rows)}")


def test_a_split_by_pair_deals_each_pair_once_and_keeps_the_share_of_positives():
    split = split_pairs(grid(), seed=0)
    assert [part.labels.sum() for part in split] == [360, 120, 120]
    assert sorted(np.vstack([part.pairs for part in split]).tolist()) == grid().pairs.tolist()


def test_a_split_by_term_hides_test_terms_on_both_sides():
    names = np.array([f"t{i}" for i in range(TERMS)])
    split = split_terms(grid(), names, names[::-1], seed=0)
    train, valid, test = ({*names[p[:, 0]], *names[::-1][p[:, 1]]} for p, _ in split)
    assert train and valid and test
    assert not (train & test or train & valid or valid & test)


def test_the_trial_and_its_threshold_are_chosen_without_the_test_pairs():
    labels = np.array([True, False])
    split = PairSplit(
        None, LabelledPairs(np.array([0, 1]), labels), LabelledPairs(np.array([2, 3]), labels)
    )
    good_on_test, good_on_valid = np.array([0.0, 1, 1, 0]), np.array([9.0, 7, 1, 0])
    assert _outcome("r", [good_on_test.take, good_on_valid.take], split) == {"r": (1, 0)}


def test_every_method_gets_four_trials():
    x, y = np.random.default_rng(0).normal(size=(2, TERMS, 3)).astype("f")
    task = TrainingPairs(x, y, LabelledPairs(*(array[:100] for array in grid())), seed=0)
    counts = {len(list(method(task))) for method in (VARIANTS | BASELINES).values()}
    assert counts == {len(DECAYS)} == {4}


@pytest.mark.parametrize("kind", [Rescal, TransE])
def test_graph_gradients_match_finite_differences(kind):
    random = np.random.default_rng(0)
    parts = [random.normal(size=shape) for shape in ((5, DIM), kind.start().shape, (5, DIM))]
    pull = random.normal(size=5)
    heads, tails, relation = kind.gradients(*parts, pull)
    for at, gradient in enumerate([heads, relation, tails]):
        step = 1e-6 * random.normal(size=gradient.shape)
        moved = [part + step if i == at else part for i, part in enumerate(parts)]
        change = pull @ (kind.score(*moved) - kind.score(*parts))
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3)


@pytest.fixture
def flags(tmp_path):
    write_vectors(tmp_path / "a.txt", "a", 8)
    write_vectors(tmp_path / "b.txt", "b", 5)
    rows = [f"a{i}\tlikes\tb{j}" for i, j in grid().pairs[grid().labels]]
    rows += ["a0\trare\tb0", "a1\trare\tb1", "nobody\tlikes\tb0"]
    (tmp_path / "pairs.tsv").write_text("\n".join(rows))
    return "--vectors", "a.txt", "--second-vectors", "b.txt", "--pairs", "pairs.tsv"


def test_compare_scores_every_method(joiner, flags, world):
    result = joiner.json("jointspace", "compare", *flags, "--data", world.path)
    f1 = {method: row["mean"] for method, row in result["f1"].items()}
    assert set(f1) == {"joint", "joint_fit", *VARIANTS, *BASELINES, "rescal", "transe"}
    for method in ("joint", "joint_fit", "concatenation_rbf", "affine", "rescal", "transe"):
        assert f1[method] > 0.9, method
    assert f1["concatenation"] < 0.5  # no linear function tells whether two topics match
    assert result["f1"]["joint"] == result["f1"][result["picked"]["likes"]]
    assert (list(result["skipped"]), result["missing"]) == (["rare"], ["nobody"])


def test_only_vectors_carry_over_to_unseen_terms(joiner, flags):
    done = joiner("jointspace", "compare", *flags, "--split", "term")
    f1 = {line.split()[0]: line.split()[-1] for line in done.stdout.splitlines()}
    assert float(f1["joint"]) > 0.9 > 0.5 > float(f1["transe"])
    assert "Left out concatenation_lsa" in done.stderr


def test_too_few_pairs_stop_with_a_message(joiner, flags, tmp_path):
    (tmp_path / "pairs.tsv").write_text("a0\tlikes\tb0\na1\tlikes\tb1\n")
    assert "Too few pairs" in joiner("jointspace", "compare", *flags, status=1).stderr
