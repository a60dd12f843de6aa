"""The host's link against the Verilated board design, through its UART pins."""

import itertools
import time

import numpy as np
import pytest
from serial_lines import CONFIG, BridgedLine, Line, NoisyLine

from neurocomputer.golden.commands import Method, Opcode, Register
from neurocomputer.golden.frames import (
    CHANGE_WINDOW,
    Answer,
    Decoder,
    LinkStatus,
    Request,
    encode,
    encode_request,
    recall_link_seconds,
)
from neurocomputer.serial_link import SerialLink
from neurocomputer.serial_port import LinkError
from neurocomputer.sim.compare import first_mismatch
from neurocomputer.sim.emulator import BAUD, CLOCK_HZ, EmulatedBoard
from neurocomputer.sim.script import Script


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda limit: 0x7B)  # The first tags need escapes.
    return EmulatedBoard(CONFIG)


@pytest.fixture
def script():
    return Script(CONFIG, 0)


def count(link):
    return link.exchange([[Opcode.GET | Register.COUNT << 8]])[0][1]


def run_frame(number, packet):
    return encode_request(Request.RUN, number, packet.tobytes())


def status(line):
    line.write(encode_request(Request.POLL, 77))
    frame = Decoder().feed(line.drain())[-1]
    assert (frame.kind, frame.tag) == (Answer.STATUS, 77)
    return LinkStatus.unpack(frame.body)


def impersonate(line, make_status):
    """Cut the board off, and answer each poll in its place."""
    requests = []

    def read(seconds):
        request = requests.pop() if requests else b""
        if not request.startswith(b"\x7e"):
            time.sleep(seconds)
            return b""
        tag = request[3] ^ 0x20 if request[2] == 0x7D else request[2]
        return encode(bytes([Answer.STATUS, tag]) + make_status())

    line.write, line.read = requests.append, read


def workload(seed):
    """Under Hebb's rule, a lost or doubled store shows in the weights as well as the count."""
    script = Script(CONFIG, seed)
    script.begin("hebb" if seed % 2 else "projection")
    for _ in range(2):
        stored = script.store(script.random(20 if seed % 2 else 5), chained=True)
        script.recall(script.probes(stored, 30, 0.1), Method.FLOW)
    script.send(Opcode.UNLEARN, payload=[1])
    script.send(Opcode.GET, Register.COUNT)
    script.read(Opcode.READ_COLUMN, CONFIG.neurons)
    script.write_weights(np.full((2, CONFIG.neurons), 0x7E))
    script.read(Opcode.READ_COLUMN, 2)
    return script.packets


@pytest.mark.parametrize("baud_error", [-0.02, 0.02])
def test_ten_thousand_damaged_frames_give_no_wrong_answer(board, baud_error):
    """Half of them with the host's clock slow, and half with it fast."""
    line = NoisyLine(board, share=0.25, seed=int(baud_error > 0), baud_error=baud_error)
    link, commands, replies = SerialLink(line, timeout=30), [], []
    for seed in itertools.takewhile(lambda _: line.hits.total() < 5000, itertools.count()):
        commands += (packets := workload(seed))
        replies += link.exchange(packets)
    assert first_mismatch(CONFIG, commands, replies) is None
    assert len(line.hits) == 2 * len(line.FAULTS)
    assert min(line.hits.values()) > 200


@pytest.mark.parametrize("baud_error", [-0.02, 0, 0.02])
def test_a_clean_line_carries_each_command_once(board, script, baud_error):
    """So the host never overruns the board, though this batch is many times its buffer."""
    line = Line(board, baud_error=baud_error)
    link = SerialLink(line)
    stored = script.store(script.random(8))
    script.write_weights(script.rng.integers(-99, 99, (CONFIG.neurons,) * 2))
    script.recall(script.probes(stored, 600, 0.3), Method.FLOW)
    line.writes.clear()
    assert first_mismatch(CONFIG, script.packets, link.exchange(script.packets)) is None
    assert b"".join(line.writes) == b"".join(
        itertools.starmap(run_frame, enumerate(script.packets))
    )


def test_every_reply_of_a_window_of_stores_can_be_lost(board, script):
    line = Line(board)
    link = SerialLink(line)
    replay = bytes([0x7E, Request.REPLAY])
    # The host hears only what follows a poll, and it polls only once the board has gone quiet.
    line.incoming = lambda octets: octets if line.writes[-1].startswith(b"\x7e") else b""
    script.begin("hebb")
    script.store(script.random(60))
    replies = link.exchange(script.packets)
    assert first_mismatch(CONFIG, script.packets, replies) is None
    assert sum(write.startswith(replay) for write in line.writes) >= 4
    del line.incoming
    assert count(link) == 60


def test_a_replay_holds_nothing_from_before_a_reset(board, script):
    line = Line(board)
    script.read(Opcode.GET, 100)
    SerialLink(line).exchange(script.packets)
    board.reset()
    SerialLink(line).exchange(script.packets[:2])
    line.write(encode_request(Request.REPLAY, 9))
    frames = [frame[:2] for frame in Decoder().feed(line.drain())]
    assert frames == [(Answer.REPLY, 0), (Answer.REPLY, 1), (Answer.STATUS, 9)]


def test_the_board_drops_every_malformed_frame(board, script):
    line, rng = Line(board), script.rng
    link = SerialLink(line)
    script.store(script.random(1))
    store = script.packets[0].tobytes()
    words, good = len(store) // 4, run_frame(0, script.packets[0])

    def framed(kind=0, tag=0, length=words, body=store):
        return encode(bytes([kind, tag]) + length.to_bytes(2, "little") + body)

    assert framed() == good
    bits = int.from_bytes(good[:-1])
    bad = [(bits ^ 1 << bit).to_bytes(len(good) - 1) for bit in range(8 * len(good) - 8)]
    bad += [good[:place] + good[place + 1 :] for place in range(len(good) - 1)]
    bad += [good[:place] for place in range(len(good) - 1)] + [good[:-1] + b"\x7d"]
    bad += [framed(kind=kind) for kind in range(4, 256)]
    bad += [framed(tag=tag) for tag in range(1, 256)]
    bad += [framed(length=words ^ 1 << bit) for bit in range(16)]
    bad += [framed(body=(store * 2)[:size]) for size in range(2 * len(store)) if size != len(store)]
    bad += [encode(bytes(size)) for size in range(8)]
    for length in (link.buffer_words, 511, 512 + words):
        bad += [framed(length=claim, body=store[:4] * length) for claim in (length, length % 512)]
    bad += [framed(kind, length=0, body=bytes(4 * 512)) for kind in Request]  # 9 bits count words.
    alphabet = np.array([0, 1, 2, 3, 0x5D, 0x5E, 0x7D, 0x7E, *good], np.uint8)
    bad += [rng.choice(alphabet, rng.integers(1, 60)).tobytes() for _ in range(1000)]
    line.write(b"\x7e".join([*bad, b""]))
    board.drive(rng.integers(2, size=50_000, dtype=np.uint8))
    assert [frame.kind for frame in Decoder().feed(line.drain())] == [Answer.ALERT]
    assert status(line)[1:4] == (True, 0, 0)
    assert first_mismatch(CONFIG, script.packets, link.exchange(script.packets)) is None
    assert count(link) == 1


def test_a_host_that_ignores_flow_control_loses_only_whole_commands(board, script):
    line = Line(board)
    SerialLink(line)
    script.read(Opcode.READ_COLUMN, CONFIG.neurons)
    packets = script.packets * 15
    line.write(b"".join(itertools.starmap(run_frame, enumerate(packets))))
    frames = [frame for frame in Decoder().feed(line.drain()) if frame.kind == Answer.REPLY]
    assert 190 < len(frames) < len(packets)
    replies = [np.frombuffer(frame.body, "<u4") for frame in frames]
    assert first_mismatch(CONFIG, packets[: len(replies)], replies) is None


def test_a_new_host_connects_wherever_the_last_one_died(board, script):
    line = Line(board)
    script.store(script.random(3))
    stream = b"".join(itertools.starmap(run_frame, enumerate(script.packets)))
    for cut in range(len(stream) + 1):
        board.reset()
        SerialLink(line)
        line.write(stream[:cut])
        # The next host's first END also ends a frame that lacks nothing else.
        assert count(SerialLink(line)) == stream[: cut + 1].count(0x7E)


def test_an_interrupted_exchange_leaves_the_link_usable(board, script):
    line = Line(board)
    link = SerialLink(line)
    script.begin("hebb")
    link.exchange(script.packets)

    def interrupt(octets):
        del line.incoming
        raise KeyboardInterrupt

    line.incoming, script.packets = interrupt, []
    script.store(script.random(40))
    with pytest.raises(KeyboardInterrupt):
        link.exchange(script.packets)
    assert count(link) == CHANGE_WINDOW


@pytest.mark.parametrize("reads", [0, 1, 20])
def test_a_reset_is_noticed_and_stays_noticed(board, script, reads):
    line, calls = Line(board), itertools.count()
    link = SerialLink(line)

    def reset_once(octets):
        if next(calls) == reads:
            board.reset()
        return octets

    line.incoming = reset_once
    script.recall(script.random(100), Method.FLOW)
    for _ in range(2):
        with pytest.raises(LinkError, match="was reset"):
            link.exchange(script.packets)
    assert count(SerialLink(line)) == 0


def test_a_silent_board_times_out(board):
    line = Line(board)
    link = SerialLink(line, timeout=0.5)
    line.write, line.read = lambda octets: None, lambda seconds: time.sleep(seconds) or b""
    with pytest.raises(LinkError, match=r"stopped answering. Check"):
        count(link)
    with pytest.raises(LinkError, match=r"no board answers .* `neurocomputer program`"):
        SerialLink(line, timeout=0.2)


def test_twenty_lost_polls_in_a_row_are_not_a_timeout(board):
    line = Line(board)
    link, read = SerialLink(line), line.read
    line.writes.clear()
    line.incoming = lambda octets: octets if len(line.writes) > 21 else b""
    line.read = lambda seconds: read(seconds) or time.sleep(seconds) or b""
    assert count(link) == 0


def test_endless_garbage_times_out(board):
    line, rng = Line(board), np.random.default_rng(0)
    link = SerialLink(line, timeout=0.5)
    line.read = lambda seconds: rng.bytes(300)
    with pytest.raises(LinkError, match="stopped answering"):
        count(link)
    with pytest.raises(LinkError, match="no board answers"):
        SerialLink(line, timeout=0.2)


def test_a_line_that_damages_every_command_is_blamed(board):
    line = Line(board)
    link, drive = SerialLink(line, timeout=0.5), line.outgoing
    line.outgoing = lambda octets: drive(octets if octets[0] == 0x7E else octets[1:])
    with pytest.raises(LinkError, match="keep arriving damaged"):
        count(link)


def test_statuses_with_random_contents_cause_only_link_errors(board):
    rng = np.random.default_rng(0)

    def babble():
        body = bytes([1, 1, *rng.integers(256, size=2).tolist(), 9, 0])
        return body if rng.random() < 0.8 else rng.bytes(rng.integers(9))

    for _ in range(20):
        link = SerialLink(line := Line(board))
        impersonate(line, babble)
        with pytest.raises(LinkError, match=r"another program|version"):
            count(link)


def test_a_busy_board_is_not_taken_for_a_silent_one(board, script):
    line = Line(board)
    link = SerialLink(line, timeout=0.5, busy_timeout=2.5)
    # A core that never finishes its first command.
    impersonate(line, lambda: bytes([1, 1, 1, 0, 9, 0]))
    with pytest.raises(LinkError, match=r"busy with one command for 2.5 s"):
        count(link)


def test_polls_are_answered_while_the_core_works(board, script):
    line = Line(board)
    link = SerialLink(line)
    script.begin("hebb")
    script.store(script.random(5))
    link.exchange(script.packets)
    script.send(Opcode.UNLEARN, payload=[100])
    number = len(script.packets) - 1
    line.write(run_frame(number, script.packets[-1]) + encode_request(Request.POLL, 5))
    first, second = Decoder().feed(line.drain())
    assert LinkStatus.unpack(first.body)[2:4] == (number + 1, number)
    assert second[:2] == (Answer.REPLY, number)


def test_another_version_is_refused(board):
    line = Line(board)
    impersonate(line, lambda: b"\x02 and more")
    with pytest.raises(LinkError, match=r"version 2 of the serial protocol.*rebuild"):
        SerialLink(line)


@pytest.mark.parametrize("baud", [12_000_000, 1_000_000, 115_200])
def test_the_baud_rate_is_found(board, baud):
    line = Line(board)
    line.clock_hz = CLOCK_HZ * baud / BAUD  # As if the board were built for this rate.
    link = SerialLink(line, timeout=30)
    assert (link.baud, count(link)) == (baud, 0)


def test_a_packet_that_cannot_fit_is_refused_before_any_is_sent(board, script):
    link = SerialLink(Line(board))
    script.store(script.random(1))
    for length in (0, link.buffer_words):
        with pytest.raises(ValueError, match=f"packet 1 has {length} words"):
            link.exchange([*script.packets, np.zeros(length, np.uint32)])
    assert link.exchange([np.zeros(link.buffer_words - 1, np.uint32)])[0][0] == 1
    assert count(link) == 0


def recalls(link, script, number):
    script.store(script.random(8))
    link.exchange(script.packets)
    script.packets.clear()
    script.recall(script.random(number), Method.FLOW)
    return script.packets


def test_the_link_time_of_a_recall_is_as_stated(board, script):
    link = SerialLink(Line(board))
    packets, start = recalls(link, script, 1000), board.cycles
    link.exchange(packets)
    seconds = (board.cycles - start) / CLOCK_HZ / len(packets)
    assert seconds == pytest.approx(recall_link_seconds(CONFIG.neurons, BAUD), rel=0.01)


def test_a_bridges_latency_costs_a_batch_only_once(board, script):
    line = BridgedLine(board)
    link = SerialLink(line)
    packets, start = recalls(link, script, 1000), line.seconds
    link.exchange(packets)
    on_the_wire = len(packets) * recall_link_seconds(CONFIG.neurons, BAUD)
    assert line.seconds - start < 1.01 * on_the_wire + line.LATENCY
