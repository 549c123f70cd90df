"""Three real servers behind the shipped HAProxy configuration, and clients to load them."""

import grp
import os
import pwd
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pointserve
from pointserve import steps
from support import (
    DEPLOY,
    PATIENCE,
    SMALL_SERVER,
    free_port,
    is_listening,
    running,
    serving,
    wait_for,
)

CLOUD = np.random.default_rng(0).uniform(-1, 1, (20_000, 3)).astype(np.float32)
UPPER_HALF = steps.pass_through("z", min=0)


def connect(address, **options):
    return pointserve.Client(address, shared_memory=False, **options)


def ask(client, cloud=CLOUD):
    """Makes one request, checks its answer, and returns the id of the server that gave it."""
    reply = client.filter(cloud, UPPER_HALF)
    np.testing.assert_array_equal(np.asarray(reply.cloud), CLOUD[CLOUD[:, 2] >= 0])
    return reply.execution.instance_id


class Replica(ExitStack):
    """A server that keeps its ports when it is restarted."""

    def __init__(self, flags):
        super().__init__()
        self.port, self.health_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._flags = [*SMALL_SERVER, *flags, "--metrics=off", "--shutdown-delay=3"]
        self._flags += [f"--listen={self.address}", f"--health=127.0.0.1:{self.health_port}"]
        self.start()

    def start(self):
        self._process, _ = self.enter_context(serving(*self._flags))

    def id(self):
        with connect(self.address) as client:
            return client.status().instance_id

    def end(self, how):
        self._process.send_signal(how)
        return self._process.wait(PATIENCE)

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def unread_bytes(self):
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        rows += [line.split() for line in Path("/proc/net/tcp6").read_text().splitlines()]
        ours = [row for row in rows if row[1].endswith(f":{self.port:04X}")]
        return sum(int(row[4].split(":")[1], 16) for row in ours)


@contextmanager
def three_replicas(*flags):
    with ExitStack() as stack:
        yield [stack.enter_context(Replica(flags)) for _ in range(3)]


@contextmanager
def haproxy_for(replicas, **variables):
    port = free_port()
    variables["POINTSERVE_BIND"] = f"127.0.0.1:{port}"
    for number, replica in enumerate(replicas):
        variables[f"POINTSERVE_GPU{number}"] = replica.address
        variables[f"POINTSERVE_GPU{number}_HEALTH"] = str(replica.health_port)
    if os.getuid() != 0:
        variables["POINTSERVE_PROXY_USER"] = pwd.getpwuid(os.getuid()).pw_name
        variables["POINTSERVE_PROXY_GROUP"] = grp.getgrgid(os.getgid()).gr_name
    with running("haproxy", "-f", DEPLOY / "haproxy/haproxy.cfg", env=variables) as haproxy:
        status = Path(f"/proc/{haproxy.pid}/status")
        wait_for(lambda: is_listening(port) and "Uid:\t0\t" not in status.read_text())
        yield variables["POINTSERVE_BIND"]


@contextmanager
def load(address, **options):
    """Six clients ask until the block ends. Raises the first failure of any of them.

    Gives a function that waits until each has had five more answers, and returns who gave them.
    """
    done = threading.Event()
    answers = [[] for _ in range(6)]

    def keep_asking(ids):
        with connect(address, **options) as client:
            while not done.wait(0.005):
                ids.append(ask(client))

    def next_answers():
        starts = [len(ids) for ids in answers]
        for ids, start, work in zip(answers, starts, works, strict=True):
            wait_for(lambda ids=ids, end=start + 5, work=work: len(ids) >= end or work.done())
            assert not work.done(), work.result()
        return {each for ids, start in zip(answers, starts, strict=True) for each in ids[start:]}

    with ThreadPoolExecutor(len(answers)) as pool:
        works = [pool.submit(keep_asking, ids) for ids in answers]
        try:
            yield next_answers
        finally:
            done.set()
    for work in works:
        work.result()
