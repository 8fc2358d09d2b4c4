from pathlib import Path

import pytest
from planted import preprocess

from joiner.base import machine
from joiner.base.errors import JoinerError, UsageError
from joiner.config.configure import configure
from joiner.preprocess.anchors.finding import anchors_of
from joiner.training.plan import settle

CONFIGS = Path(__file__).parents[2] / "configs"
TRAINING_CONFIGS = sorted({*CONFIGS.rglob("*.toml")} - {CONFIGS / "hpo.toml"})


def test_a_flag_beats_a_file_which_beats_the_preset(tmp_path):
    config = tmp_path / "c.toml"
    config.write_bytes(b"\xef\xbb\xbfdim = 7\r\n[text]\r\nwindow = 2\r\nnegatives = 3\r\n")
    name, settings = configure(None, config, {"negatives": 4})
    assert (name, settings.dim, settings.text.window, settings.coupling.beta) == (
        "joiner",
        7,
        2,
        0.001,
    )
    assert settings.text.negatives == settings.graph.negatives == 4


@pytest.mark.parametrize("written", ["0.05", ".05", "+.05", ".5e-1", "5.", "5.E-2"])
def test_a_number_needs_a_digit_on_only_one_side_of_its_point(written):
    assert configure(None, None, {"text.rate": written})[1].text.rate == float(written)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"beta": -1}, "--beta: expected float >= 0"),
        ({"beta": float("nan")}, "--beta: expected"),
        ({"dim": 10**6}, "--dim: expected int <= 1024"),
        ({"graph_epochs": 0}, "--graph-epochs: expected"),
        ({"text.rate": "-.05"}, "text.rate: expected float > 0"),
        ({"text.rate": "."}, "text.rate: expected float"),
        ({"text.windw": 3}, "text.windw: there is no such setting"),
        ({"txt.window": 3}, "txt.window: there is no such setting"),
        ({"graph.loss": "hinge"}, "graph.loss: invalid"),
    ],
)
def test_a_wrong_setting_is_named(flags, message):
    with pytest.raises(UsageError, match=message):
        configure(None, None, flags)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("transe", {"beta": 0.001}),
        ("transe", {"epochs": 3}),
        ("transe", {"graph_model": "transh"}),
        ("skipgram", {"graph_epochs": 3}),
        ("skipgram", {"patience": 3}),
        ("glove", {"negatives": 5}),
        ("jointas", {"beta": 0.001}),
        ("joiner", {"samples": "an"}),
        ("transe", {"graph.sharpness": 2}),
        ("joiner", {"coupling": "score", "coupling.doubt": 2}),
    ],
)
def test_a_flag_that_the_model_ignores_is_an_error(model, flags):
    with pytest.raises(UsageError, match="does not apply"):
        configure(model, None, flags)


def test_naming_an_objective_brings_its_settings():
    settings = configure(None, None, {"graph_model": "transh", "negatives": 3})[1]
    assert settings.graph == configure("transh", None, {"negatives": 3})[1].graph


def test_score_coupling_brings_the_papers_graph_objective():
    assert configure(None, None, {"coupling": "score"})[1].graph == configure("jointas")[1].graph
    assert configure(None, CONFIGS / "paper.toml")[1].graph.prior == 0


def test_link_samples_need_links(world, tmp_path):
    files = world.path.parent
    plain = preprocess(tmp_path / "data", text=[files / "text.txt"], triples=[files / "train.txt"])

    def samples(dataset, **flags):
        settings = configure("jointas", None, flags)[1]
        return settle(settings, dataset, anchors_of(dataset)).coupling.samples

    assert (samples(world), samples(plain)) == ("both", "an")
    with pytest.raises(JoinerError, match="need hyperlinks"):
        samples(plain, samples="aa")


def test_a_broken_file_is_named_with_its_line(tmp_path):
    (tmp_path / "c.toml").write_text("dim = 3\nbeta: 1\n")
    with pytest.raises(JoinerError, match=r"c\.toml.*line 2"):
        configure(None, tmp_path / "c.toml")


@pytest.mark.parametrize("path", TRAINING_CONFIGS, ids=lambda path: path.stem)
def test_every_shipped_config_is_valid_for_a_dataset(world, path):
    settings = settle(configure(None, path)[1], world, anchors_of(world))
    assert all(isinstance(part.epochs, int) for part in (settings.text, settings.graph) if part)


def test_the_papers_schedule_has_a_triple_for_each_word_pair(world):
    settings = settle(
        configure(None, CONFIGS / "paper.toml", {"sample": 0})[1], world, anchors_of(world)
    )
    pairs = world.manifest.sizes.tokens * 6 * 3
    assert settings.graph.epochs * len(world.graph.train) == pytest.approx(pairs, rel=0.01)


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("4:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "200000\n"}, 2),
        ("4:cpuacct,cpu:/", {"cpu,cpuacct/cpu.cfs_quota_us": "200000\n"}, 2),
        ("4:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 8),
    ],
)
def test_threads_respect_a_container_quota(tmp_path, monkeypatch, own, files, expected):
    for name, text in {"own": own, "cpu,cpuacct/cpu.cfs_period_us": "100000\n", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda pid: range(8), raising=False)
    assert machine.usable_cpus() == expected


@pytest.mark.parametrize(
    ("high", "most", "expected"), [(1000, "max", 1000), (1000, 2000, 1000), ("max", 2000, 2000)]
)
def test_memory_respects_both_limits_of_a_container(tmp_path, monkeypatch, high, most, expected):
    for name, text in {"own": "0::/", "memory.high": high, "memory.max": most}.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    assert machine.usable_memory() == expected


@pytest.mark.parametrize(
    ("flags", "advice"), [({"negatives": "all"}, "graph.negatives=all"), ({"dim": "8,16"}, "sweep")]
)
def test_a_value_for_the_wrong_option_names_the_right_one(flags, advice):
    with pytest.raises(UsageError, match=advice):
        configure("joiner", None, flags)
