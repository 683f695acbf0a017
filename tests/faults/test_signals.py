import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from aebound import jobs
from tests.faults.limits import contents, with_this_checkout

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")

# The program, with `work` in place of a command.
PROGRAM = """
import ctypes, gc, os, pathlib, signal, time
from aebound import cli
from aebound._util.files import all_or_nothing, atomic_file

def work(arguments):
    with all_or_nothing():
        for name in "ab":
            with atomic_file(name) as draft:
                draft.write_text("new")
        {}
    time.sleep(20)

signal.signal(signal.SIGINT, signal.default_int_handler)
cli.run = work
cli.main()
"""
STOP = "(os.kill(os.getpid(), signal.{}), time.sleep(0.3))"


def stopped(folder, statement):
    for name in "ab":
        (folder / name).write_text("old")
    command = [sys.executable, "-c", PROGRAM.format(statement)]
    result = subprocess.run(command, cwd=folder, env=with_this_checkout(), capture_output=True, timeout=60)
    assert result.stderr.startswith(b"Interrupted.") and result.stderr.count(b"\n") == 1
    return result.returncode, contents(folder)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_the_program_even_where_python_drops_exceptions(tmp_path, name):
    statement = f"gc.callbacks.append(lambda *_: {STOP.format(name)}); gc.collect(); time.sleep(20)"
    assert stopped(tmp_path, statement) == (128 + signal.Signals[name], {"a": b"old", "b": b"old"})


def test_a_signal_waits_for_the_last_file_of_a_result(tmp_path):
    statement = f"pathlib.Path.replace = lambda *paths: (os.replace(*paths), {STOP.format('SIGINT')})"
    assert stopped(tmp_path, statement) == (130, {"a": b"new", "b": b"new"})


def test_sigterm_ends_a_host_that_waits_for_another():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    line = f"train digits --latent 1 --coordinator 127.0.0.1:{address[1]} --hosts 2 --host 0"
    # gRPC would send even a loopback connection to a proxy.
    environment = {name: value for name, value in with_this_checkout().items() if "proxy" not in name.lower()}
    with subprocess.Popen([sys.executable, "-m", "aebound", *line.split()], env=environment) as host:
        try:
            for _ in range(600):
                with suppress(ConnectionError), socket.create_connection(address):
                    break
                time.sleep(0.1)
            time.sleep(0.2)
            host.terminate()
            assert host.wait(20) == 143
        finally:
            host.kill()


def test_a_lost_host_gets_one_line(cli, monkeypatch):
    def gather(*arguments, **settings):
        raise ValueError("UNKNOWN: Gloo AllGather failed: Connection closed by peer")

    monkeypatch.setattr(jobs, "train_autoencoder", gather)
    result = cli("train data.csv --latent 2")
    assert result.status == 1 and result.err.startswith("Error: Another host has stopped.")
