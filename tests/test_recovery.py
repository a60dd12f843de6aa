"""No failure of a link and no second writer loses a pattern or leaves a half-written memory."""

import contextlib
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from serial_lines import CONFIG, Line

from neurocomputer import Config, Neurocomputer, NeurocomputerError, backends
from neurocomputer.driver import column_commands
from neurocomputer.golden.commands import Opcode, Register, Status, StoreMode
from neurocomputer.golden.machine import Machine
from neurocomputer.patterns import random_patterns
from neurocomputer.serial_link import SerialLink
from neurocomputer.serial_port import LinkError
from neurocomputer.sim.emulator import EmulatedBoard
from neurocomputer.sim.script import Script

pytestmark = pytest.mark.filterwarnings("ignore::neurocomputer.UnstablePatternsWarning")

PORT = "/dev/board"
PATTERNS, NAMES = random_patterns(5, 16, 2), list("abcde")


class FailingBoard(Machine):
    """The golden machine, behind a link that dies after `packets_left` packets."""

    packets_left = np.inf

    def execute(self, command):
        if self.packets_left <= 0:
            raise LinkError("lost the connection")
        self.packets_left -= 1
        return super().execute(command)


@contextlib.contextmanager
def connect_board(transport):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backends, "open_port", lambda port: transport)
        yield transport


def create_memory(backend="golden", rule="projection"):
    memory = Neurocomputer(16, backend=backend, rule=rule, overwrite=True)
    memory.store(PATTERNS[:4], NAMES[:4])
    if rule == "hebb":
        memory.unlearn(3)
    return memory


def read_saved_bytes(memory, path):
    memory.save(path, overwrite=True)
    return path.read_bytes()


CHANGES = {
    "forget": lambda memory: memory.forget("b"),
    "store": lambda memory: memory.store(PATTERNS[4]),
    "clear": Neurocomputer.clear,
}


@pytest.mark.parametrize(
    ("rule", "change"),
    [*itertools.product(["projection", "hebb"], CHANGES), ("widrow-hoff", "forget")],
)
def test_link_failure_at_any_packet_of_a_change_keeps_every_pattern(rule, change, tmp_path):
    before, after = create_memory(rule=rule), create_memory(rule=rule)
    CHANGES[change](after)
    valid_files = [read_saved_bytes(memory, tmp_path / "m") for memory in (before, after)]
    for packet_count in itertools.count():
        with connect_board(FailingBoard(Config(16))) as board:
            with create_memory(PORT, rule) as memory:
                board.packets_left = packet_count
                try:
                    CHANGES[change](memory)
                    break
                except NeurocomputerError as error:
                    assert "memory.save(path)" in str(error)
            assert set(memory.stored.names) >= set(NAMES[:4]) & {*after.stored.names}
            assert read_saved_bytes(memory, tmp_path / "m") in valid_files
            board.packets_left = np.inf
            try:
                weights = Neurocomputer(16, backend=PORT).weights()
                assert any((weights == each.weights()).all() for each in (before, after))
            except NeurocomputerError as error:
                assert "incomplete" in str(error)
            restored = Neurocomputer.load(tmp_path / "m", PORT, overwrite=True)
            assert restored.recall(PATTERNS[0]).name == "a"
    assert packet_count > 0


def test_memory_whose_change_failed_refuses_to_go_on():
    with connect_board(FailingBoard(Config(16))) as board:
        memory = create_memory(PORT)
        board.packets_left = 1
        with pytest.raises(NeurocomputerError, match="lost the connection"):
            memory.store(PATTERNS[[4, 3]])
        board.packets_left = np.inf
        with pytest.raises(NeurocomputerError, match=r"(?s)an earlier change.*memory\.save"):
            memory.recall(PATTERNS[0])


@pytest.mark.parametrize("rule", ["projection", "stream"])
def test_save_after_the_board_has_gone_relearns_the_same_file(rule, tmp_path):
    with connect_board(FailingBoard(Config(16))) as board:
        memory = create_memory(PORT, rule)
        expected = read_saved_bytes(memory, tmp_path / "m")
        board.packets_left = 0
        with pytest.warns(UserWarning, match="relearns"):
            assert read_saved_bytes(memory, tmp_path / "m") == expected


def test_link_failure_at_any_packet_of_a_load_leaves_no_usable_part():
    source, refusal_count = create_memory(), 0
    for packet_count in itertools.count():
        with connect_board(FailingBoard(Config(16))) as board:
            board.packets_left = packet_count
            with contextlib.suppress(NeurocomputerError):
                Neurocomputer.from_image(source.image(), backend=PORT)
                break
            board.packets_left = np.inf
            if board.model.matrix.columns.any():
                refusal_count += 1
                with pytest.raises(NeurocomputerError, match=r"incomplete.*overwrite=True"):
                    Neurocomputer(16, backend=PORT)
                script = Script(board.config, 0)
                script.recall(script.store(PATTERNS[:1]), 0)
                assert [reply[0] for reply in board.exchange(script.packets)] == [
                    Status.INCOMPLETE
                ] * 2
            again = Neurocomputer.from_image(source.image(), backend=PORT)
            assert again.recall(PATTERNS[:4]).name == NAMES[:4]
    assert refusal_count > 16


@pytest.mark.slow
def test_emulated_board_cut_in_mid_frame_of_a_load_is_refused():
    class CutLine(Line):
        def write(self, octets):
            remaining_bytes = 900 - sum(map(len, self.writes))
            super().write(octets[:remaining_bytes])
            if len(octets) >= remaining_bytes:
                raise LinkError("lost the connection")

    board, image = EmulatedBoard(CONFIG), create_memory().image()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backends, "open_port", lambda port: SerialLink(CutLine(board)))
        with pytest.raises(NeurocomputerError, match="lost the connection"):
            Neurocomputer.from_image(image, backend=PORT)
        patch.setattr(backends, "open_port", lambda port: SerialLink(Line(board)))
        with pytest.raises(NeurocomputerError, match="incomplete"):
            Neurocomputer(16, backend=PORT)
        assert Neurocomputer.from_image(image, backend=PORT).recall(PATTERNS[2]).name == "c"


@pytest.mark.parametrize("neurons", [16, 100, 256])
def test_restore_by_columns_and_list_gives_the_true_rank(neurons):
    patterns, source = random_patterns(neurons // 2, neurons), Neurocomputer(neurons)
    source.store(np.vstack([patterns, -patterns[:3]]))
    board, script = Machine(source.config), Script(source.config, 0)
    script.packets += list(column_commands(source.image().weights.T))
    script.store(source.stored.patterns, StoreMode.LIST)
    script.send(Opcode.GET, Register.RANK)
    assert board.exchange(script.packets)[-1][1] == source.rank == neurons // 2


@settings(max_examples=40)
@given(st.lists(st.integers(0, 4), min_size=2, max_size=9), st.data())
def test_forget_after_reconnecting_gives_the_golden_indices(rows, data):
    golden, index = Neurocomputer(16), data.draw(st.integers(0, len(rows) - 1))
    golden.store(PATTERNS[rows])
    with connect_board(Machine(Config(16))):
        Neurocomputer(16, backend=PORT).store(PATTERNS[rows])
        board = Neurocomputer(16, backend=PORT)
        for memory in (golden, board):
            memory.forget(index)
        # The catalogue does not record which pattern a repeat repeats, so those go with the first.
        kept = PATTERNS[[row for row in rows if rows.index(row) != index]]
        assert board.next_index == golden.next_index
        for memory in (board, Neurocomputer(16, backend=PORT)):
            assert memory.recall(kept).match.tolist() == golden.recall(kept).match.tolist()


def test_second_writer_is_refused_unless_it_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_memory().save("m")
    (tmp_path / "link").symlink_to("m")
    first, second = Neurocomputer.load("m"), Neurocomputer.load(tmp_path / "link")
    first.store(PATTERNS[4], "first")
    second.store(PATTERNS[4], "second")
    first.save("m")
    first.save("m")
    with pytest.raises(NeurocomputerError, match=r"another writer has changed m.*overwrite=True"):
        second.save("m")
    assert Neurocomputer.load("m").stored.names[-1] == "first"
    second.save("m", overwrite=True)
    with pytest.raises(NeurocomputerError, match="another writer"):
        first.save("link")
    (tmp_path / "m").write_text("another program's file")
    with pytest.raises(NeurocomputerError, match="another writer"):
        second.save("m")
    (tmp_path / "m").unlink()
    first.save("m")
    assert Neurocomputer.load("m").stored.names[-1] == "first"
