"""The examples of docs/tutorial.md and docs/recipes.md, run as they stand."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sysconfig

import pytest
from pages import examples, page
from planted import DIM, write_world
from pyarrow import parquet

from joiner.store.run import Run

SCRIPTS = sysconfig.get_path("scripts")
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("MAKE")},
    "PATH": os.pathsep.join([SCRIPTS, os.environ["PATH"]]),
}
CONFIG = f"dim = {DIM}\nthreads = 1\n[text]\nepochs = 1\n[graph]\nepochs = 2\n"
IDS = {
    "cyan": "PATO:0000319",
    "dark red": "PATO:0001261",
    "porosity": "PATO:0000973",
    "increased porosity": "PATO:0015024",
    "decreased porosity": "PATO:0015025",
}
UNJOINED = {IDS["increased porosity"], IDS["decreased porosity"]}
MISTAKE = IDS["dark red"], "is_a", IDS["porosity"]


def run(command, folder, env=ENVIRONMENT):
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def write_ontology(path):
    """A small stand-in for PATO, which lacks one pair of opposites and has one wrong parent."""
    terms = {"quality": ("A dependent entity.", None), "color": ("A quality of light.", "quality")}
    for hue in [
        "red",
        "green",
        "blue",
        "cyan",
        "yellow",
        "brown",
        "pink",
        "purple",
        "orange",
        "magenta",
        "grey",
        "violet",
    ]:
        terms[hue] = f"A color that has the hue of {hue} light.", "color"
        for shade, level in {"light": "high", "dark": "low", "dull": "middling"}.items():
            terms[f"{shade} {hue}"] = (
                f"A color consisting of {hue} hue and {level} brightness.",
                hue,
            )
    scales = [
        f"{a}{b}ity"
        for a in ["por", "visc", "dens", "rigid", "acid", "humid"]
        for b in ["os", "al", "iv"]
    ]
    scales += [f"{start}{scale}" for start in ("bio", "sub", "iso") for scale in scales]
    ways = {"increased": "decreased", "decreased": "increased"}
    for scale in scales:
        terms[scale] = "A quality that can be measured.", "quality"
        terms |= {f"{way} {scale}": (f"A {scale} which is {way}.", scale) for way in ways}
    ids = {name: f"PATO:{9000 + n:07}" for n, name in enumerate(terms)} | IDS
    lines = ["format-version: 1.2"]
    for name, (definition, parent) in terms.items():
        lines += "", "[Term]", f"id: {ids[name]}", f"name: {name}", f'def: "{definition}" []'
        lines += [f"is_a: {ids.get(parent)}"] * bool(parent)
        lines += [f"is_a: {MISTAKE[2]}"] * (ids[name] == MISTAKE[0])
        way, _, scale = name.partition(" ")
        if way in ways and scale != "porosity":
            lines.append(f"relationship: is_opposite_of {ids[f'{ways[way]} {scale}']}")
    path.write_text("\n".join([*lines, ""]))


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def fact_of(row):
    return row["head"], row["relation"], row["tail"]


def review(path, labels):
    """Type labels into the first rows, and return those rows' facts."""
    rows = rows_of(path)
    for row, label in zip(rows, labels, strict=False):
        row["label"] = label
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return [fact_of(row) for row in rows[: len(labels)]]


def test_the_tutorial_does_its_job(tmp_path):
    def printed(lines):
        return [run(shlex.split(line), tmp_path).stdout for line in lines]

    write_ontology(tmp_path / "pato.obo")
    (tmp_path / "additions.obo").write_text(*examples("tutorial.md", "obo"))
    commands = "".join(examples("tutorial.md", "sh")).splitlines()
    _, _, scores, _, _, parents, _ = printed(commands[:7])
    assert float(scores.splitlines()[1].split()[2]) > 0.7
    assert "What the text added" in (tmp_path / "week1.html").read_text()
    assert re.search(
        r"^[\d.]+ +cyan .*\n +The description of pale turquoise", parents, re.MULTILINE
    )
    (added,) = review(tmp_path / "suggested.csv", ["yes"])
    assert {added[0], added[2]} == UNJOINED
    doubted = rows_of(tmp_path / "doubted.csv")
    labels = ["no" if fact_of(row) == MISTAKE else "yes" for row in doubted[:3]]
    assert MISTAKE in (decided := review(tmp_path / "doubted.csv", labels))

    _, _, nearest, *_ = printed(commands[7:])
    assert "cyan" in nearest
    week2 = Run.open(tmp_path / "runs/week2")
    ids, relations = week2.keys("entities"), week2.keys("relations")
    facts = {(ids[head], relations[link], ids[tail]) for head, link, tail in week2.facts}
    assert added in facts and MISTAKE not in facts
    listed = [*rows_of(tmp_path / "suggested2.csv"), *rows_of(tmp_path / "doubted2.csv")]
    assert listed and not {added, *decided} & {*map(fact_of, listed)}
    assert "pale turquoise" in parquet.read_table(tmp_path / "terms.parquet")["name"].to_pylist()


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_a_model(tmp_path):
    (line,) = re.findall(r"`(eval .*bash_source.*)`", page("recipes.md"))
    press_tab = "COMP_WORDS=(joiner train dist); COMP_CWORD=2; _joiner_completion joiner"
    done = run(["bash", "-c", f'{line}; {press_tab}; echo "${{COMPREPLY[@]}}"'], tmp_path)
    assert done.stdout == "distmult\n"


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_the_makefile_rebuilds_only_what_changed(tmp_path):
    (makefile,) = examples("recipes.md", "make")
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

    (line,), (script,) = examples("recipes.md", "crontab"), examples("recipes.md", "bash")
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
