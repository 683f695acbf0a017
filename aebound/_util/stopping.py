"""End a program at a signal, whatever it is doing.

An exception will not do. Python drops one that is raised in a finaliser or in the collector's callback, and
raises none until a library call returns, which a wait for another host may never do.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
# A signal waits for whoever holds this.
uninterrupted = threading.RLock()
_tidiers: list[Callable[[], object]] = []


@contextmanager
def if_stopped(tidy: Callable[[], object]) -> Iterator[None]:
    """Have another thread call `tidy` if a signal ends the program in this block. No `finally` runs then."""
    with uninterrupted:
        _tidiers.append(tidy)
    try:
        yield
    finally:
        with uninterrupted:
            _tidiers.remove(tidy)


def stop_on_signals(last_words: str) -> None:
    """From now on, a signal ends the process at once, with status 128 plus its number."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    numbers = [number for number in signal.Signals if number.name in _SIGNALS]
    # `nohup` and a shell's background jobs ignore some on purpose.
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    for number in numbers:
        signal.signal(number, lambda number, frame: None)

    def watch() -> None:
        while (received := receiver.recv(1)[0]) not in numbers:
            pass
        with uninterrupted:
            try:
                for tidy in reversed(_tidiers):
                    with suppress(OSError):
                        tidy()
                os.write(2, f"{last_words}\n".encode())
            finally:
                os._exit(128 + received)

    threading.Thread(target=watch, daemon=True).start()
