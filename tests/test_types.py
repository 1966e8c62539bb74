"""What editors know of the public names, which load only on first use."""

from pathlib import Path

import jedi
import pytest

import asset

PROJECT = jedi.Project(Path(asset.__file__).parents[1])


@pytest.fixture(autouse=True, scope="module")
def own_cache(tmp_path_factory):
    """Jedi writes its cache in place, so another process could read half a file."""
    jedi.settings.cache_directory = str(tmp_path_factory.mktemp("jedi"))


def inferred(expression):
    script = jedi.Script(
        f"import asset\nvalue = {expression}\nvalue",
        project=PROJECT,
        environment=jedi.InterpreterEnvironment(),
    )
    return [name.name for name in script.infer()]


def test_every_public_name_is_known_without_running_it():
    names = sorted(set(dir(asset)) - {"__version__"})
    assert set(asset.__all__) < set(names)
    assert [inferred(f"asset.{name}") for name in names] == [[name] for name in names]


@pytest.mark.parametrize(
    ("call", "returned"),
    [
        ("asset.detect([])", "Result"),
        ("asset.match([], [])", "Matches"),
        ("asset.read_spikes('spikes.csv')", "Recording"),
    ],
)
def test_calls_keep_their_types(call, returned):
    assert returned in inferred(call)
