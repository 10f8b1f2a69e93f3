"""Locks, on one machine and between hosts whose file system keeps `flock` to each."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from boltzdyn import locks
from boltzdyn.errors import BoltzdynError
from boltzdyn.locks import try_lock


@pytest.fixture
def path(tmp_path):
    return tmp_path / "[a].lock"


@pytest.fixture
def on(monkeypatch, path):
    """Tries the lock as another host, which sees nobody's `flock`."""
    own = threading.local()
    monkeypatch.setattr("fcntl.flock", lambda *_: None)
    monkeypatch.setattr(socket, "gethostname", lambda: own.host)
    monkeypatch.setattr(locks, "QUICK_SECONDS", 0.002)
    monkeypatch.setattr(locks, "POLL_SECONDS", 0.01)

    def attempt(host, wait=False):
        own.host = host
        return try_lock(path, wait)

    return attempt


def claims(path):
    return [*path.parent.glob("*.claim")]


def age(claim):
    then = claim.stat().st_mtime - 2 * locks.STALE_SECONDS
    os.utime(claim, (then, then))
    return then


def test_a_refusal_on_one_machine_leaves_the_holders_claim(path):
    with try_lock(path):
        assert try_lock(path) is None
        assert len(claims(path)) == 1
    assert claims(path) == []


@pytest.mark.parametrize(("end", "left"), [("", 0), (f"os.kill(os.getpid(), {signal.SIGKILL})", 1)])
def test_a_process_that_ends_frees_its_lock_at_once(path, end, left):
    script = (
        "import os, sys, pathlib; from boltzdyn.locks import try_lock;"
        f"lock = try_lock(pathlib.Path(sys.argv[1])); {end}"
    )
    subprocess.run([sys.executable, "-c", script, path])
    assert path.exists()
    assert len(claims(path)) == left
    with try_lock(path):
        pass
    assert claims(path) == []


def test_another_hosts_fresh_claim_holds_the_lock_whatever_this_hosts_clock(on, path, monkeypatch):
    with on("node-one"):
        monkeypatch.setattr(time, "time", lambda: 1e10)
        assert on("node-two") is None
        (claim,) = claims(path)
        assert "node" not in claim.name + claim.read_text()
        with try_lock(path.with_name("other.lock")):
            pass
    with on("node-two"):
        pass
    assert claims(path) == []


def test_a_stale_claim_holds_nothing_and_is_removed(on, path):
    with on("dead"):
        age(*claims(path))
        with on("alive"):
            pass
        assert claims(path) == []


def test_the_heartbeat_keeps_a_claim_fresh(on, path, monkeypatch):
    monkeypatch.setattr(locks, "HEARTBEAT_SECONDS", 0.01)
    with on("one"):
        (claim,) = claims(path)
        then = age(claim)
        for _ in range(3000):
            if claim.stat().st_mtime > then + 1:
                break
            time.sleep(0.01)
        assert on("two") is None


def test_hosts_that_wait_take_turns(on, path):
    inside, most = set(), []

    def work(host):
        for _ in range(5):
            with on(host, wait=True):
                inside.add(host)
                time.sleep(0.002)
                most.append(len(inside))
                inside.remove(host)

    with ThreadPoolExecutor(4) as hosts:
        list(hosts.map(work, "abcd"))
    assert most == [1] * 20
    assert claims(path) == []


def test_a_folder_that_cannot_be_written_is_named(path):
    path.touch()
    with pytest.raises(BoltzdynError, match=r"Cannot write .*inner"):
        try_lock(path / "inner")
