import json
import resource
import signal
import subprocess
import sys
import time

import pytest
from kills import kill_repeatedly
from planted import DIM, fit, settings_for

import joiner as api
from joiner.base.errors import Busy, JoinerError, Stopped
from joiner.base.progress import Progress, watching
from joiner.store import replacing
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.store.run import Run
from joiner.training import memory
from joiner.training.checkpoint import checkpoint_done
from joiner.training.train import train


def resume(world, out, flags=None, name="joiner", **options):
    return train(name, settings_for(name, flags), world, out, resume=True, **options)


def stop(world, out, done, flags=None, name="joiner", **options):
    def interrupt(event):
        if isinstance(event, Progress) and event.stage == "Training" and event.done >= done:
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Stopped), watching(interrupt):
        resume(world, out, flags, name, **options)


def contents(run):
    return {kind: run.vectors(kind).tobytes() for kind in run.manifest.vectors}


@pytest.mark.parametrize(
    ("name", "flags"),
    [("joiner", {}), ("glove", {}), ("transe", {"validate_every": 25, "patience": 20})],
)
def test_a_resumed_run_has_the_bytes_of_an_unbroken_one(world, tmp_path, name, flags):
    unbroken, out = fit(name, world, tmp_path / "unbroken", flags), tmp_path / "run"
    for done in 0.3, 0.6:
        stop(world, out, done, flags, name)
        assert checkpoint_done(out) == done
    with pytest.raises(JoinerError, match="not finished"):
        Run.open(out)
    resumed = resume(world, out, flags, name)
    assert contents(resumed) == contents(unbroken)
    assert resumed.manifest.validation == unbroken.manifest.validation
    assert resume(world, out, flags, name).manifest == resumed.manifest
    lines = [json.loads(line) for line in (out / "log.jsonl").read_text().splitlines()]
    assert [line["done"] for line in lines] == [n / 200 for n in range(1, 201)]
    assert checkpoint_done(out) is None


def test_changed_settings_and_data_are_refused_by_name(world, tmp_path, monkeypatch):
    out = tmp_path / "run"
    stop(world, out, 0.1)
    with pytest.raises(JoinerError, match=r"coupling\.beta \(0\.001 then, 0\.01 now\)"):
        resume(world, out, {"beta": 0.01})
    other = Dataset.open(world.path)
    other.manifest.fingerprint = "other"
    with pytest.raises(JoinerError, match="changed: the dataset"):
        resume(other, out)
    with pytest.raises(JoinerError, match="Pass --resume"):
        fit("joiner", world, out)
    with monkeypatch.context() as patch:
        patch.setattr("joiner.training.train.anchors_of", lambda dataset: Anchors())
        with pytest.raises(JoinerError, match="changed: the anchors"):
            resume(world, out)
    assert resume(world, out, {"threads": 2}).manifest.finished


def test_an_overwritten_run_stays_whole_until_its_successor_is(world, tmp_path):
    out = tmp_path / "run"
    old = contents(fit("joiner", world, out))
    stop(world, out, 0.5, {"seed": 2}, overwrite=True)
    assert contents(Run.open(out)) == old
    assert contents(resume(world, out, {"seed": 2})) != old
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_kill_between_the_two_renames_is_undone(world, tmp_path):
    old = contents(fit("joiner", world, tmp_path / "run"))
    (tmp_path / "run").rename(tmp_path / ".run.old-0000abcd")
    with pytest.raises(JoinerError, match="already holds a run"):
        fit("joiner", world, tmp_path / "run")
    assert contents(Run.open(tmp_path / "run")) == old


def test_a_damaged_checkpoint_is_named(world, tmp_path):
    stop(world, tmp_path / "run", 0.1)
    path = tmp_path / "run/checkpoint.npz"
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)
    with pytest.raises(JoinerError, match=r"checkpoint\.npz is damaged"):
        resume(world, tmp_path / "run")


def test_two_jobs_do_not_share_a_folder(world, tmp_path):
    with replacing.locked(tmp_path / "run"), pytest.raises(Busy):
        resume(world, tmp_path / "run")


def test_a_job_that_cannot_fit_is_refused(world, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "usable_memory", lambda: 10**8)
    with pytest.raises(JoinerError, match=r"needs about 0\.3 GB"):
        fit("joiner", world, tmp_path / "run")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["names", "descriptions"])
def test_the_memory_that_indexes_a_vocabulary_is_counted(tmp_path, monkeypatch, option):
    """The vectors of so few entities would fit, but the index of their 3 MB of text would not."""
    rows = [(f"id{number}", f"term {number} " + "long word " * 15) for number in range(20_000)]
    api.make_dataset(tmp_path / "data", **{option: rows})
    monkeypatch.setattr(memory, "usable_memory", lambda: 320_000_000)
    with pytest.raises(JoinerError, match="needs about"):
        api.train(data=tmp_path / "data", out=tmp_path / "run")


def test_a_full_disk_leaves_the_last_checkpoint(joiner, world):
    stop(world, joiner.folder / "run", 0.2)
    args = "train", "--data", world.path, "--dim", DIM, "--threads", 1, "--out", "run", "--resume"

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    full = joiner(*args, "--checkpoint-every", 0, status=1, preexec_fn=fill_disk)
    assert "Cannot write" in full.stderr
    assert checkpoint_done(joiner.folder / "run") == 0.2
    quiet = joiner(*args, "--quiet")
    assert quiet.stdout + quiet.stderr == ""


@pytest.mark.parametrize("stopper", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_says_how_to_continue(tmp_path, world, stopper):
    args = "--data", world.path, "--dim", DIM, "--epochs", 5000, "--out", tmp_path / "run"
    command = [sys.executable, "-m", "joiner_cli", "train", *map(str, args), "--threads", "1"]
    log = tmp_path / "run/log.jsonl"

    def heed():
        """Under nohup, the command would inherit an ignored SIGHUP, and rightly train on."""
        signal.signal(stopper, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        while process.poll() is None and not (log.exists() and log.read_bytes()):
            time.sleep(0.05)
        process.send_signal(stopper)
        assert "--resume" in process.communicate()[1]
    assert process.returncode == 1
    assert checkpoint_done(tmp_path / "run") > 0


def test_it_trains_with_no_home_and_no_environment(joiner, world):
    args = "train", "skipgram", "--data", world.path, "--dim", 8, "--epochs", 1, "--out", "run"
    joiner(*args, env={"HOME": "/dev/null"})
    assert Run.open(joiner.folder / "run").vectors("words").any()


def test_random_kills_lose_nothing(world, tmp_path):
    assert kill_repeatedly(world.path, tmp_path, 5, ["--dim", DIM, "--epochs", 100]).total() == 5
