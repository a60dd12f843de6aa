"""What connecting does to a board's memory. The golden machine stands in for the port."""

import pytest

from neurocomputer import Config, Neurocomputer, backends
from neurocomputer.golden.machine import Machine
from neurocomputer.patterns import random_patterns

PORT = "/dev/board"
PATTERNS = random_patterns(3, 32)


@pytest.fixture
def plug_in(monkeypatch):
    def plug(**fields):
        board = Machine(Config(32, **fields))
        monkeypatch.setattr(backends, "open_port", lambda port: board)

    return plug


def test_a_memory_is_kept_with_its_rule_settings_and_indices(plug_in):
    plug_in()
    with Neurocomputer(32, backend=PORT, rule="stream", fading=1 / 16) as first:
        first.store(PATTERNS[[0, 0, 1]])
    with pytest.raises(ValueError, match="holds a stream memory"):
        Neurocomputer(32, backend=PORT, rule="hebb")
    with Neurocomputer(32, backend=PORT) as second:
        assert second.config == first.config
        assert second.stored.indices.tolist() == [0, 2]
        assert second.store(PATTERNS[2]).index == 3


def test_a_new_memory_ignores_what_the_last_host_left(plug_in):
    plug_in()
    Neurocomputer(32, backend=PORT, rule="hebb", capacity=2, iteration_limit=1).close()
    assert Neurocomputer(32, backend=PORT).config == Config(32)


@pytest.mark.parametrize(
    ("fields", "rows"), [({"catalogue": 0}, [0, 1]), ({"rule": "hebb"}, [0, 0])]
)
def test_patterns_that_no_catalogue_lists_are_not_lost_unasked(plug_in, tmp_path, fields, rows):
    plug_in(**fields)
    with Neurocomputer(32, backend=PORT, **fields) as first:
        first.store(PATTERNS[rows])
    other = Neurocomputer(32, **fields)
    other.store(PATTERNS[1:])
    other.save(tmp_path / "other.mem")
    second = Neurocomputer(32, backend=PORT)
    for call in (
        lambda: second.forget(0),
        lambda: second.save(tmp_path / "second.mem"),
        lambda: Neurocomputer.load(tmp_path / "other.mem", PORT),
    ):
        with pytest.raises(ValueError, match="overwrite=True"):
            call()
    assert (second.recall(PATTERNS[rows]).flips == 0).all()
    assert second.weights().any()
    assert len(Neurocomputer.load(tmp_path / "other.mem", PORT, overwrite=True)) == 2


def test_loading_replaces_only_patterns_that_the_file_has_too(plug_in):
    plug_in()
    memory = Neurocomputer(32)
    memory.store(PATTERNS[:2])
    with Neurocomputer.from_image(memory.image(), backend=PORT) as board:
        board.store(PATTERNS[2])
    with pytest.raises(ValueError, match="would be lost"):
        Neurocomputer.from_image(memory.image(), backend=PORT)
    assert (Neurocomputer(32, backend=PORT).stored.patterns == PATTERNS).all()
    memory.store(PATTERNS[2], "third")
    assert Neurocomputer.from_image(memory.image(), backend=PORT).stored.names[2] == "third"


def test_a_board_of_another_size_is_refused(plug_in):
    plug_in()
    with pytest.raises(ValueError, match="built with neurons=32, not 64"):
        Neurocomputer(64, backend=PORT)
