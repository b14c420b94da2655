"""A client that uses docs/protocol.md and the standard library, and nothing else."""

import fcntl
import json
import os
import re
import socket
import struct
import subprocess

import pytest

FETCH, RUN, PREPARE, DEVICE, STATUS, STOP = range(1, 7)
DONE, FAILED, DECLINED, WORKING = range(4)


def u32(*values):
    return struct.pack(f"<{len(values)}I", *values)


def strings(*values):
    return b"".join(u32(len(v.encode())) + v.encode() + b"\0" for v in values)


def message(kind, fields=b"", version=1):
    return u32(8 + len(fields), version, kind) + fields


def fetch(text, dtype="i32", target="cpu", variant="dense", stored_only=0):
    fields = u32(stored_only) + strings("", "") + u32(0) + strings(target, variant, dtype, text)
    return message(FETCH, fields)


def tensor(offset, *axes, memory=0, dtype="i32"):
    pairs = b"".join(struct.pack("<qq", extent, stride) for extent, stride in axes)
    return strings(dtype) + struct.pack("<IQI", memory, offset, len(axes)) + pairs


def run(text, inputs, outputs, scalars=(), dtype="i32"):
    counts = u32(len(inputs), len(outputs), len(scalars))
    return message(RUN, strings(dtype, text) + counts + b"".join([*inputs, *outputs, *scalars]))


def shared(values, seals=fcntl.F_SEAL_SHRINK):
    file = os.memfd_create("test", os.MFD_ALLOW_SEALING)
    os.write(file, struct.pack(f"<{len(values)}i", *values))
    fcntl.fcntl(file, fcntl.F_ADD_SEALS, seals)
    return file


def contents(file):
    return [value for (value,) in struct.iter_unpack("<i", os.pread(file, 4096, 0))]


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(str(path))
        self.stream = self.socket.makefile("rb")

    def reply(self):
        while True:
            (length,) = struct.unpack("<I", self.stream.read(4))
            body = self.stream.read(length)
            version, verdict, status, size = struct.unpack_from("<4I", body)
            assert (version, length, body[-1]) == (1, 17 + size, 0)
            if verdict != WORKING:
                return verdict, status, body[16:-1]

    def ask(self, request, files=()):
        socket.send_fds(self.socket, [request], files)
        return self.reply()

    def status(self):
        return json.loads(self.ask(message(STATUS, strings("json")))[2])


@pytest.fixture
def client(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("d")
    environment = {
        "PATH": os.environ["PATH"],
        "HIPJIT_SOCKET": str(folder / "socket"),
        "HIPJIT_CACHE_DIR": str(folder),
        "HIPJIT_DEVICE": "cpu",
    }
    command = [build / "hipjit", "serve"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as daemon:
        try:
            assert b"serving on" in daemon.stderr.readline()
            yield Client(folder / "socket")
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def test_the_pages_example_is_a_status_request(client, root):
    example = re.search(r"^    (11 00 .*)$", (root / "docs/protocol.md").read_text(), re.M)
    assert json.loads(client.ask(bytes.fromhex(example[1]))[2])["compiles"] == 0


def test_fetches_are_answered_in_order(client):
    client.socket.sendall(fetch("x*2", stored_only=1) + fetch("x*2") + fetch("x*") + fetch("x*2"))
    miss, compiled, bad, hit = (client.reply() for _ in range(4))
    assert miss[:2] == (DECLINED, 0)
    assert compiled[:2] == (DONE, 0) and compiled[2].startswith(b"\x7fELF")
    assert bad[:2] == (FAILED, 2)
    assert hit == compiled
    assert client.status()["compiles"] == 1


def test_a_request_may_come_in_pieces_and_be_followed_by_a_shutdown(client):
    for byte in fetch("x*2"):
        client.socket.send(bytes([byte]))
    client.socket.shutdown(socket.SHUT_WR)
    assert client.reply()[0] == DONE


def test_rows_and_open_types(client):
    total = "total(x, w per column) -> i32 { sum(x*w) }"
    assert client.ask(fetch(total, variant="ragged"))[2].startswith(b"\x7fELF")
    file = shared([1, 2, 3, 4, 5, 6, 100, 10, 1, 0, 0])
    operands = [tensor(0, (2, 3), (3, 1)), tensor(24, (3, 1))], [tensor(36, (2, 1))]
    assert client.ask(run(total, *operands, dtype=""), [file])[0] == DONE
    assert contents(file)[-2:] == [123, 456]
    assert client.status()["compiles"] == 1


def test_bad_names_fail_and_the_connection_goes_on(client):
    for request, words in [
        (fetch("x", target="z80"), b"unknown target"),
        (fetch("x", dtype="f17"), b"unknown type"),
        (fetch("x", variant="sparse"), b"unknown variant"),
        (fetch("x", variant="table"), b"the table variant needs"),
        (fetch("f(x) { x }", dtype=""), b"f has open types"),
        (message(STATUS, strings("xml")), b"unknown format"),
    ]:
        verdict, status, payload = client.ask(request)
        assert (verdict, status) == (FAILED, 1) and words in payload


@pytest.mark.parametrize(
    "request_bytes, words",
    [
        (message(DEVICE, version=2), b"version 2"),
        (message(DEVICE, b"extra"), b"malformed"),
        (message(7), b"malformed"),
        (u32(0), b"malformed"),
        (u32((8 << 20) + 1), b"over the limit"),
    ],
)
def test_what_is_not_a_request_fails_and_hangs_up(client, request_bytes, words):
    verdict, _, payload = client.ask(request_bytes)
    assert verdict == FAILED and words in payload
    assert client.stream.read() == b""


def test_a_run_with_strides_broadcasting_and_a_scalar(client):
    assert re.match(rb"x86-64|armv8", client.ask(message(DEVICE))[2])
    kernel = "f(a: i32, b: i32; s: i32) -> i32 { a * s + b }"
    assert client.ask(message(PREPARE, strings("", kernel))) == (DONE, 0, b"")
    source, result = shared([1, 2, 3, 4, 100, 200]), shared([-1] * 6)
    inputs = [tensor(0, (2, 1), (2, 2)), tensor(20, (2, -1))]
    outputs = [tensor(0, (2, 3), (2, 1), memory=1)]
    request = run(kernel, inputs, outputs, [struct.pack("<Id", 0, 10.0)], dtype="")
    assert client.ask(request, [source, result]) == (DONE, 0, b"")
    assert contents(result) == [210, 130, -1, 220, 140, -1]


def test_every_extent_is_checked_against_the_memory(client):
    memory, whole = shared([1, 2, 3, 4]), tensor(0, (4, 1))
    for bad, words in [
        (tensor(4, (4, 1)), b"outside"),
        (tensor(0, (4, 2)), b"outside"),
        (tensor(8, (4, -1)), b"outside"),
        (tensor(16), b"outside"),
        (tensor(2**64 - 4, (4, 1)), b"outside"),
        (tensor(0, (5, 2**62)), b"outside"),
        (tensor(0, (2**63 - 1, -(2**63))), b"outside"),
        (tensor(0, (-4, 1)), b"negative"),
        (tensor(0, (0, 1), (3, 2**40)), b"shape"),
        (tensor(0, (4, 1), memory=1), b"came with"),
        (tensor(0, (4, 1), dtype="i8"), b"must be i32"),
        (tensor(0, (4, 1), dtype=""), b"must be i32"),
        (tensor(12, (4, -1)), b"overlaps"),
    ]:
        for operands in ([bad], [whole]), ([whole], [bad]):
            verdict, status, payload = client.ask(run("x*2", *operands), [memory])
            assert (verdict, status) == (FAILED, 1) and words in payload, payload
    assert contents(memory) == [1, 2, 3, 4]
    assert client.ask(run("x*2", [whole], [whole]), [memory])[0] == DONE
    assert contents(memory) == [2, 4, 6, 8]
    assert client.status()["executor_losses"] == 0


def test_memory_must_be_a_sealed_writable_memfd(client):
    request = run("x*2", [tensor(0)], [tensor(0)])
    good = shared([1])
    assert client.ask(request, [good])[0] == DONE
    for file, words in [
        (shared([1], seals=0), b"F_SEAL_SHRINK"),
        (os.pipe()[0], b"F_SEAL_SHRINK"),
        (shared([]), b"0 bytes"),
        (shared([1], seals=fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE), b"cannot map"),
        (os.open(f"/proc/self/fd/{good}", os.O_RDONLY), b"reading and writing"),
    ]:
        verdict, _, payload = client.ask(request, [file])
        assert verdict == FAILED and words in payload, payload
    client.ask(message(STATUS, strings("text")), [good])
    assert b"0 came with" in client.ask(request)[2]


def test_more_files_than_the_daemon_keeps_mapped(client):
    for value in range(300):
        file = shared([value])
        assert client.ask(run("x*2", [tensor(0)], [tensor(0)]), [file])[0] == DONE
        assert contents(file) == [2 * value]
        os.close(file)


def test_stop_is_answered_and_then_the_connection_closes(client):
    assert client.ask(message(STOP)) == (DONE, 0, b"")
    assert client.stream.read() == b""
