"""The process that does a sweep's runs on this machine, so that a crash costs only one of them.

Tasks come on standard input and endings go to standard output, pickled by our own processes.
"""

import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jax

from jaxbn._runtime.padding import padded_nodes
from jaxbn.sweeps.sources import Source
from jaxbn.sweeps.task import Task, perform


def serve(together: int) -> None:
    endings, turn, stop = os.fdopen(os.dup(1), "wb"), threading.Lock(), threading.Event()
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def answer(source: Source, task: Task) -> None:
        ending = perform(source, task, stop)
        with turn:
            pickle.dump((task.labels["key"], ending), endings)
            endings.flush()

    threads, nodes = ThreadPoolExecutor(together), 0
    try:
        while True:
            sent, task = pickle.load(sys.stdin.buffer)
            if sent is not None:
                source, before, nodes = sent, nodes, padded_nodes(sent.whole.table.nodes)
                # Tables come by size, so the programs for another size are done with.
                if before and nodes != before:
                    jax.clear_caches()
            threads.submit(answer, source, task)
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)  # the command is over or was killed, so nobody waits for a run in hand
