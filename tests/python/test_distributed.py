"""Two real processes over gloo on loopback, which share one daemon."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from processes import python_environment

pytest.importorskip("torch.distributed")


def test_ddp_fsdp_and_dtensor(build, tmp_path):
    socket = tmp_path / "socket"
    settings = {"HIPJIT_SOCKET": str(socket), "HIPJIT_DEVICE": "cpu", "GLOO_SOCKET_IFNAME": "lo"}
    started = []

    def start(name, *command, **keywords):
        environment = python_environment(HIPJIT_CACHE_DIR=str(tmp_path / name), **settings)
        started.append(subprocess.Popen(command, env=environment, **keywords))
        return started[-1]

    try:
        daemon = start("daemon", build / "hipjit", "serve")
        while daemon.poll() is None and not socket.exists():
            time.sleep(0.01)
        script = Path(__file__).with_name("sharded.py")
        ranks = [start(rank, sys.executable, script, rank, tmp_path) for rank in "01"]
        assert [rank.wait(300) for rank in ranks] == [0, 0]
        asking = start("status", build / "hipjit", "status", "--json", stdout=subprocess.PIPE)
        status = json.loads(asking.communicate()[0])
        # Each rank has a cache of its own, and asks for the same kernels.
        shared = status["merged"] + status["memory_hits"] + status["cache_hits"]
        assert status["compiles"] == shared > 0
    finally:
        for process in started:
            process.terminate()
            process.wait()
