import json
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


class Shell:
    """Runs the real command in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, status=0, **options):
        command = [sys.executable, "-m", "joiner_cli", *map(str, args)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *args):
        return json.loads(self(*args, "--json").stdout)


@pytest.fixture
def joiner(tmp_path):
    return Shell(tmp_path)


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    from planted import build_world

    return build_world(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="session")
def composed(tmp_path_factory):
    from planted import fit
    from planted_facts import composition

    folder = tmp_path_factory.mktemp("composed")
    return fit("joiner", composition(folder), folder / "run")


@pytest.fixture(scope="session")
def described(tmp_path_factory):
    from planted import fit
    from planted_facts import descriptions

    folder = tmp_path_factory.mktemp("described")
    return fit("joiner", descriptions(folder), folder / "run")
