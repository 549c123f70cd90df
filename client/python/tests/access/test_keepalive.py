"""A stopped process is as silent as one that lost power. One test, as each wait takes 20 to 40 s."""

import queue
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener

import pytest
from grpc import StatusCode

from pointserve import Client, Error, Frame

OPENS_A_STREAM = """
import pointserve, sys
stream = pointserve.Client(sys.argv[1]).stream(iter(lambda: input() and pointserve.Frame(), None))
print(next(stream).sequence, flush=True)
next(stream)
"""


def count(server, series):
    text = build_opener(ProxyHandler({})).open(f"http://{server.metrics}/metrics").read().decode()
    return sum(map(int, re.findall(series + r".* (\d+)$", text, re.MULTILINE)))


def test_silent_peers_are_found_and_idle_ones_are_kept(serve, eventually):
    alive, doomed = (serve(metrics="127.0.0.1:0") for _ in range(2))
    frames = {server.address: queue.Queue() for server in (alive, doomed)}
    streams = {key: Client(key).stream(iter(each.get, None)) for key, each in frames.items()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    python = subprocess.Popen([sys.executable, "-c", OPENS_A_STREAM, alive.address], **pipes)
    with python, ThreadPoolExecutor() as pool:
        try:
            for address, stream in streams.items():
                frames[address].put(Frame())
                assert next(stream).sequence == 0
            print("go", file=python.stdin, flush=True)
            assert python.stdout.readline() == "0\n"

            python.send_signal(signal.SIGSTOP)
            doomed.process.send_signal(signal.SIGSTOP)
            with pytest.raises(Error) as error:
                pool.submit(next, streams[doomed.address]).result(120)
            assert error.value.code == StatusCode.UNAVAILABLE

            ended = 'grpc_server_handled_total{grpc_code="\\w+",grpc_method="Stream"'
            eventually(lambda: count(alive, ended) > 0)
            frames[alive.address].put(Frame())
            assert next(streams[alive.address]).sequence == 1
        finally:
            python.kill()
            doomed.process.kill()
            for each in frames.values():
                each.put(None)
