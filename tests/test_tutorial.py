"""The examples of docs/tutorial.md, run as they stand."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig

import pytest
from pages import examples, page
from planted import DIM, write_world

from joiner.store.run import Run

SCRIPTS = sysconfig.get_path("scripts")
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("MAKE")},
    "PATH": os.pathsep.join([SCRIPTS, os.environ["PATH"]]),
}
CONFIG = f"dim = {DIM}\nthreads = 1\n[text]\nepochs = 1\n[graph]\nepochs = 2\n"


def run(command, folder, env=ENVIRONMENT):
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_first_run_gives_the_answers_that_the_page_promises(tmp_path):
    for name, language in ("facts.csv", "csv"), ("notes.txt", "text"):
        (content,) = examples("tutorial.md", language)
        (tmp_path / name).write_text(content)
    commands = "".join(examples("tutorial.md", "sh")).splitlines()
    printed = {line.split()[1]: run(shlex.split(line), tmp_path).stdout for line in commands}
    assert "tension_headache" in printed["anchors"]
    assert {"Aspirin", "Ibuprofen", "Naproxen"} <= set(printed["nearest"].split())
    assert "Tension headache" in printed["predict"]
    assert "\nTension%20headache " in (tmp_path / "entities.txt").read_text()


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_a_model(tmp_path):
    (line,) = re.findall(r"`(eval .*bash_source.*)`", page("tutorial.md"))
    press_tab = "COMP_WORDS=(joiner train dist); COMP_CWORD=2; _joiner_completion joiner"
    done = run(["bash", "-c", f'{line}; {press_tab}; echo "${{COMPREPLY[@]}}"'], tmp_path)
    assert done.stdout == "distmult\n"


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_the_makefile_rebuilds_only_what_changed(tmp_path):
    (makefile,) = examples("tutorial.md", "make")
    (tmp_path / "Makefile").write_text(makefile)
    (tmp_path / "train.toml").write_text(CONFIG)
    write_world(tmp_path)

    def make(*options):
        return re.findall(r"^joiner (\w+)", run(["make", *options], tmp_path).stdout, re.MULTILINE)

    assert make() == ["preprocess", "train", "export", "eval"]
    assert make() == []
    before = (tmp_path / "vectors.bin").read_bytes()
    (tmp_path / "links.json").unlink()
    assert make("--dry-run") == ["eval"]
    (tmp_path / "train.toml").write_text("seed = 2\n" + CONFIG)
    assert make("vectors.bin") == ["train", "export"]
    assert (tmp_path / "vectors.bin").read_bytes() != before
    assert make("--dry-run", "--what-if=text.txt") == ["preprocess", "train", "export", "eval"]


@pytest.mark.skipif(not shutil.which("flock"), reason="flock is not installed")
def test_the_crontab_trains_then_updates_and_speaks_only_of_failure(tmp_path):
    def here(text):
        return text.replace("/srv/vectors", str(tmp_path)).replace("/opt/joiner/bin", SCRIPTS)

    def week():
        done = run(["/bin/sh", "-c", here(line.split(maxsplit=5)[5])], "/", env=cron)
        return done.stdout + done.stderr, Run.open((tmp_path / "runs/current").resolve())

    (line,), (script,) = examples("tutorial.md", "crontab"), examples("tutorial.md", "bash")
    assert "%" not in line  # cron would end the command there
    cron = {"PATH": "/usr/bin:/bin", "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    (tmp_path / "update.sh").write_text(here(script))
    (tmp_path / "train.toml").write_text(CONFIG)
    write_world(tmp_path)
    said, first = week()
    assert (said, first.manifest.init) == ("", None)
    with (tmp_path / "train.txt").open("a") as file:
        file.write("newtown\tlies in\tregion 0\n")
    said, second = week()
    assert (said, second.manifest.init.path) == ("", str(first.path))
    assert set(second.keys("entities")) - set(first.keys("entities")) == {"newtown"}
    (tmp_path / "text.txt").unlink()
    said, third = week()
    assert "text.txt" in said
    assert third.path == second.path
