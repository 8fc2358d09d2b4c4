"""`--help` lists every command under a job, with an example that the command accepts."""

import shlex

import click
import pytest

from joiner_cli.help import EXAMPLES, JOBS
from joiner_cli.main import cli


def paths_of(group):
    for name, command in group.commands.items():
        yield (name,)
        if isinstance(command, click.Group):
            yield from ((name, *rest) for rest in paths_of(command))


def test_every_command_is_listed_under_one_job(joiner):
    assert sorted(name for names in JOBS.values() for name in names) == sorted(cli.commands)
    assert "Read documents:\n  tag " in joiner("--help").stdout


@pytest.mark.parametrize("path", [*paths_of(cli)], ids=" ".join)
def test_each_help_has_an_example(path):
    command = cli
    for name in path:
        command = command.commands[name]
    assert f"\n    joiner {' '.join(path)}" in command.get_help(click.Context(command))


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_is_a_call_that_its_command_accepts(example, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda _, value, *__: value)  # no file exists
    command, arguments = cli, shlex.split(example)[1:]
    while isinstance(command, click.Group):
        command = command.commands[arguments.pop(0)]
    assert not command.make_context("joiner", arguments).args
