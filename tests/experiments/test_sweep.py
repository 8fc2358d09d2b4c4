import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from planted import DIM, place

from joiner.base.errors import JoinerError, UsageError
from joiner.config.configure import configure
from joiner.experiments.sweep.grid import Variant, plan_grid
from joiner.experiments.sweep.results import (
    Outcome,
    SweepManifest,
    Trial,
    read_sweep,
    write_outcome,
)
from joiner.experiments.sweep.schedule import run_sweep
from joiner.store import storage
from joiner.store.run import Run

QUICK = ["--dim", DIM, "--epochs", 2, "--graph-epochs", 5, "--threads", 1]
ENDLESS = ["--dim", DIM, "--epochs", 100_000, "--threads", 1]
linux = pytest.mark.skipif(sys.platform != "linux", reason="finds child processes in /proc")


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        if status(stat.parent.name)[1] == str(pid):
            found.append(int(stat.parent.name))
    return found


def status(pid):
    """Return a process's state and parent."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return ["Z", ""]


def start(folder, *args):
    command = [sys.executable, "-m", "joiner_cli", "sweep", *map(str, args)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True)


def test_each_setting_goes_to_the_models_that_use_it(tmp_path, world):
    (tmp_path / "all.toml").write_text("dim = 8\n[text]\nwindow = 2\nepochs = 9\n")
    (tmp_path / "one.toml").write_text('model = "transe"\n[graph]\nmargin = 7\n')
    flags = {"epochs": 2, "graph_epochs": 4, "negatives": 3, "coupling": "score"}
    models = ["joiner", "jointas", "transe", "glove"]
    configs = sorted(tmp_path.glob("*.toml"))
    grid = plan_grid(models, world.manifest.sizes, [1, 0, 1.0], 2, configs, flags)
    joiner, jointas, transe, glove = grid.settings.values()
    assert (joiner.coupling.kind, jointas.coupling.kind) == ("score", "samples")
    assert (transe.dim, transe.graph.epochs, transe.graph.margin) == (8, 4, 7)
    assert (glove.text.window, glove.text.epochs, joiner.graph.margin) == (2, 2, 4)
    assert [trial.beta for trial in grid.trials] == [0, 0, 1, 1] + [None] * 6
    assert [trial.seed for trial in grid.trials] == [1, 2] * 5


def test_what_a_variant_states_beats_what_all_are_given(world):
    own = Variant("own", "joiner", {"window": 2, "coupling": "score"}, betas=[0.5], seeds=1)
    grid = plan_grid([own, "joiner"], world.manifest.sizes, [0.1], 2, flags={"window": 7, "dim": 8})
    assert [(s.dim, s.text.window) for s in grid.settings.values()] == [(8, 2), (8, 7)]
    assert [s.coupling.kind for s in grid.settings.values()] == ["score", "term"]
    assert grid.trials == [Trial("own", 0.5, 1), Trial("joiner", 0.1, 1), Trial("joiner", 0.1, 2)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"models": ["transe"], "flags": {"window": 3}}, "--window does not apply"),
        ({"models": ["transe"], "betas": [0.1]}, "--beta does not apply"),
        ({"betas": [-1]}, "--beta"),
        ({"betas": [float("nan")]}, "--beta"),
        ({"flags": {"dim": [8, 0]}}, "--dim"),
        ({"flags": {"dim": []}}, "--dim lists no values"),
        ({"flags": {"seed": [1, 2]}}, "--seeds"),
        ({"flags": {"graph.rat": [1, 2]}}, "no such setting"),
        ({"flags": {"dim": range(1, 200), "window": range(1, 100)}}, "10,000 runs"),
        ({"models": ["transe"], "flags": {"window": [2, 3]}}, "--window does not apply"),
        ({"seeds": 10**9}, "10,000 runs"),
        ({"models": [Variant("../up", "joiner")]}, "cannot name a run"),
        ({"models": ["transe", Variant("transe", "transh")]}, "Two variants"),
        ({"models": ["joiner", Variant("t", "transe", {"window": 3})]}, "--window does not"),
        ({"models": ["joiner", Variant("t", "transe", betas=[1])]}, "--beta does not apply to t"),
        ({"models": ["skipgram"], "sentences": [Path("s.jsonl")]}, "score entities"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, world, call, message):
    with pytest.raises(UsageError, match=message):
        run_sweep(tmp_path / "out", data=world.path, **call)
    assert not (tmp_path / "out").exists()


def test_a_foreign_folder_is_left_alone(tmp_path, world):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(JoinerError, match="not a joiner sweep"):
        run_sweep(tmp_path, data=world.path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


@pytest.mark.parametrize("flags", ["--beta 0,001", "--sample 0,001", "--set graph.rate=1,05"])
def test_decimal_commas_are_refused(joiner, flags):
    assert "decimal points" in joiner("sweep", *flags.split(), "--out", "s", status=2).stderr


def test_a_list_multiplies_only_the_models_that_use_it(world):
    flags = {"window": [2, "3", 3], "coupling": ["term", "score"], "coupling.beta": ["0", 1]}
    grid = plan_grid(["joiner", "skipgram", "transe"], world.manifest.sizes, seeds=1, flags=flags)
    assert grid.axes == ["text.window", "coupling.kind"]
    assert Counter(trial.model.partition("+")[0] for trial in grid.trials) == {
        "joiner": 8,
        "skipgram": 2,
        "transe": 1,
    }
    arm = grid.settings["joiner+text.window=3+coupling.kind=score"]
    assert arm == configure("joiner", None, {"window": 3, "coupling": "score"})[1]


def test_lists_extend_a_sweep_and_validation_chooses(joiner, tmp_path, world):
    call = ["sweep", "transe", "--data", world.path, "--out", "s", "--seeds", 1, "--threads", 1]
    call += ["--dim", DIM, "--graph-epochs"]
    [first] = joiner.json(*call, 30)["runs"]
    result = joiner.json(*call, "30,1")
    assert result["runs"][1] == first | {"settings": {"graph.epochs": 30}}
    assert [row["settings"] for row in result["rows"]] == [{"graph.epochs": n} for n in (1, 30)]
    assert (result["best"], result["best_settings"]) == ({}, {"transe": {"graph.epochs": 30}})
    assert Run.open(tmp_path / result["runs"][0]["path"]).manifest.settings.graph.epochs == 1

    scores = tmp_path / "s/scores/transe+graph.epochs=1-seed1.json"
    write_outcome(scores, Outcome({"valid_mrr": 1.0, "mrr": 0.0}))
    shown = joiner(*call, 2).stdout
    assert "Best settings for transe, by validation MRR: --set graph.epochs=1\n" in shown
    assert joiner.json("info", "s")["runs"] == {"finished": 3, "failed": 0, "pending": 0}
    assert "graph.epochs" in joiner("info", "s").stdout
    for epochs in "1,30", 7:
        refused = joiner(*call, epochs, "--set", "graph.rate=0.123", status=1)
        assert "graph.rate of transe" in refused.stderr
    joiner("report", "s", "--out", "s.html")
    page = (tmp_path / "s.html").read_text()
    assert "transe graph.epochs=2: graph loss" in page and "best settings" in page


@pytest.mark.parametrize("validated", [True, False])
def test_the_best_beta_is_chosen_on_validation_alone(tmp_path, world, validated):
    scores = {(0.0, 1): (0.1, 0.9), (0.0, 2): (0.5, 0.7), (1.0, 1): (0.4, 0), (1.0, 2): (0.4, 0)}
    trials = [Trial("joiner", *key) for key in scores]
    settings = plan_grid([], world.manifest.sizes).settings
    manifest = SweepManifest(dataset_path="", fingerprints={}, settings=settings, trials=trials)
    storage.write_manifest(tmp_path, manifest)
    for trial, (valid, test) in zip(trials, scores.values(), strict=True):
        found = {"mrr": test} | ({"valid_mrr": valid} if validated else {})
        write_outcome(trial.outcome_path(tmp_path), Outcome(found))
    weak, strong = read_sweep(tmp_path).rows()
    assert (weak.best, strong.best) == (False, validated)
    assert (weak.mean["mrr"], weak.spread["mrr"]) == pytest.approx((0.8, 0.02**0.5))


def test_a_sweep_outlives_a_failure_then_extends_and_refuses_changes(joiner, tmp_path, world):
    (tmp_path / "q.txt").write_text("atown1 atown2 btown1 btown2\n")
    (tmp_path / "p.txt").write_text("atown1 atown2 9\natown1 btown2 1\n")
    call = ["sweep", "--data", world.path, "--out", "s", *QUICK, "--seeds", 1, "--jobs", 2]
    call += ["--questions", "q.txt", "--pairs", "p.txt"]
    joiner(*call, "--beta", "0")
    finished = tmp_path / "s/scores/joiner-beta0.0-seed1.json"
    written = finished.stat().st_mtime_ns

    obstacle = tmp_path / "s/runs/joiner-beta0.5-seed1"
    obstacle.write_text("in the way")
    done = joiner(*call, "--beta", "0,0.5,1", status=1)
    assert "joiner-beta0.5-seed1 failed" in done.stderr and "1 of 3 runs failed" in done.stderr
    assert "Best β for joiner" in done.stdout and "reranked for joiner." in done.stdout
    obstacle.unlink()
    result = joiner.json(*call, "--beta", "0.5")
    assert [row["beta"] for row in result["rows"]] == [0, 0.5, 1]
    assert finished.stat().st_mtime_ns == written
    apart, _, coupled = (row["mean"] for row in result["rows"])
    assert set(apart) == {
        *("valid_mrr", "mrr", "hits@10", "analogy", "similarity", "alignment"),
        *("head_hits@10", "tail_hits@10", "raw_head_hits@10", "raw_tail_hits@10"),
        *("analogy_of_all", "semantic"),
    }
    assert coupled["alignment"] > apart["alignment"] + 0.3

    assert "text.window of joiner (was 5, now 2)" in joiner(*call, "--window", 2, status=1).stderr
    (tmp_path / "p.txt").write_text("atown1 atown2 3\n")
    assert "differs in --pairs" in joiner(*call, status=1).stderr


def test_files_added_later_score_finished_runs_without_training_them(tmp_path, world):
    flags = {"dim": DIM, "epochs": 2, "graph_epochs": 5, "threads": 1}
    variants = [Variant("mine", "joiner", seeds=1)]

    def sweep(**inputs):
        return run_sweep(tmp_path / "s", variants, data=world.path, flags=flags, **inputs)

    [first] = sweep().runs
    assert 0 < first.loop_seconds < first.seconds
    marked = first.scores | {"mrr": -1.0}  # scoring it again would undo this
    scores = Trial("mine", first.beta, 1).outcome_path(tmp_path / "s")
    write_outcome(scores, Outcome(marked, first.seconds))

    questions = [tmp_path / "known.txt", tmp_path / "unknown.txt"]
    questions[0].write_text(" ".join(place(t, n) for t in (0, 1) for n in (0, 1)) + "\n")
    questions[1].write_text("no such words here\n")
    sentences = tmp_path / "sentences.jsonl"
    records = [
        json.dumps(
            {"text": f"<e1>{place(0, n)}</e1> {verb} <e2>{place(t, n)}</e2>", "relation": verb}
        )
        for t, verb in enumerate(["faces", "feeds"], 1)
        for n in range(12)
    ]
    sentences.write_text(records[0])
    [failed] = sweep(sentences=[sentences]).failed
    assert "Too few pairs" in failed.error

    sentences.write_text("\n".join(records))  # no run was scored on them, so they may change
    [run] = sweep(questions=questions, sentences=[sentences]).runs
    assert (run.error, run.seconds) == (None, first.seconds)
    assert run.scores.items() > marked.items()
    assert run.scores["analogy_of_all"] == run.scores["analogy"] / 2
    assert run.scores["extractor_of_all"] == 1
    with pytest.raises(JoinerError, match="differs in --questions"):
        sweep(questions=questions, top=0, sentences=[sentences])


def test_a_released_sweep_continues(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released/format1", tmp_path, dirs_exist_ok=True)
    before = read_sweep(tmp_path / "sweep").runs
    flags = {"dim": 20, "epochs": 20, "graph_epochs": 20}
    after = run_sweep(tmp_path / "sweep", data=tmp_path / "data", seeds=1, flags=flags).runs
    assert after == before and len(after) == 2

    flags["graph.margin"] = [6, 8.5]  # its default, and a later one
    wider = run_sweep(tmp_path / "sweep", data=tmp_path / "data", seeds=1, flags=flags).runs
    assert [run.path for run in wider[:2]] == [run.path for run in before]
    assert [(run.settings["graph.margin"], run.error) for run in wider[2:]] == [(8.5, None)]


@linux
def test_a_crash_costs_one_run_and_a_signal_stops_the_rest(joiner, tmp_path, world):
    call = ["--data", world.path, "--out", "s", *ENDLESS, "--seeds", 2]
    with start(tmp_path, *call) as sweep:
        try:
            os.kill(wait_for(lambda: children(sweep.pid))[0], signal.SIGKILL)
            wait_for((tmp_path / "s/runs/joiner-beta0.001-seed2/manifest.json").exists)
            [child] = children(sweep.pid)
            assert "Another job" in joiner("sweep", *call, status=1).stderr
            sweep.terminate()
            errors = sweep.communicate(timeout=90)[1]
        finally:
            sweep.kill()
    assert sweep.returncode == 1 and "Traceback" not in errors
    assert status(child)[0] == "Z"
    result = read_sweep(tmp_path / "s")
    assert ("killed" in result.failed[0].error, result.pending) == (True, 1)
