"""A TCP relay on loopback that counts bytes, and fails as a network does."""

import contextlib
import socket
import threading


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Relay:
    """Passes the connections of its own `port` to `target`."""

    def __init__(self, target: int) -> None:
        self._target = target
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._server.getsockname()[1]
        # To the target, and from it.
        self.bytes = [0, 0]
        # While set, a reply that holds these bytes is lost, and its connection with it.
        self.lose_replies_with: bytes | None = None
        self.lost_replies = 0
        # While clear, nothing passes, and nothing says so.
        self.flowing = threading.Event()
        self.flowing.set()
        self._sockets: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Drops every connection that is open."""
        self._shut(*self._sockets.copy())

    def close(self) -> None:
        self._shut(self._server, *self._sockets.copy())
        self._server.close()
        self.flowing.set()

    def _shut(self, *sockets: socket.socket) -> None:
        for one in sockets:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._server.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with near, socket.socket() as far:
            if far.connect_ex(("127.0.0.1", self._target)):
                return
            for one in near, far:
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets.update((near, far))
            back = threading.Thread(target=self._pump, args=(far, near, 1), daemon=True)
            back.start()
            self._pump(near, far, 0)
            back.join()
            self._sockets.difference_update((near, far))

    def _pump(self, source: socket.socket, sink: socket.socket, way: int) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.flowing.wait()
                if way == 1 and (mark := self.lose_replies_with) is not None and mark in data:
                    self.lost_replies += 1
                    break
                self.bytes[way] += len(data)
                sink.sendall(data)
        self.flowing.wait()
        self._shut(source, sink)
