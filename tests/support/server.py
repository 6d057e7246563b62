"""A loopback HTTP server with a log of its requests, and faults to order."""

import json
import re
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    raw_query: str
    headers: object
    body: bytes
    reply: object = None

    @property
    def json(self):
        return json.loads(self.body)

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


DROP, STALL = "drop the connection", "never answer"


@dataclass
class Fault:
    pattern: str
    # A Reply, DROP, STALL, or a function to run before the request is served as usual.
    effect: object
    times: float
    skip: int
    goes_through: bool


class LoopbackServer:
    def __init__(self):
        self.requests = []
        self.faults = []
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"  # so that a client's calls share one connection
            disable_nagle_algorithm = True
            wbufsize = -1

            def handle_any(self):
                outer._handle(self)

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_any

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._accepting.start()
        return self

    def _accept(self):
        """Unlike `serve_forever`, it does not keep waking to look for the end."""
        while not self._closing.is_set():
            self._server.handle_request()

    def __exit__(self, *exception):
        self._closing.set()
        socket.create_connection(self._server.server_address).close()
        self._accepting.join()
        self._server.server_close()

    def inject(self, pattern, effect, *, times=float("inf"), skip=0, goes_through=False):
        """`pattern` is searched in "METHOD /path". With `goes_through`, the request takes effect before it fails."""
        self.faults.append(Fault(pattern, effect, times, skip, goes_through))

    def serve(self, request):
        raise NotImplementedError

    def _fault_for(self, request):
        for fault in self.faults:
            if fault.times and re.search(fault.pattern, str(request)):
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault
        return None

    def _handle(self, handler):
        url = urlsplit(handler.path)
        request = Request(
            handler.command, url.path, dict(parse_qsl(url.query)), url.query, handler.headers, _body(handler)
        )
        with self._lock:
            self.requests.append(request)
            fault = self._fault_for(request)
        if fault and callable(fault.effect):
            fault.effect()
            fault = None
        if not fault or fault.goes_through:
            with self._lock:
                reply = request.reply = self.serve(request)
        if fault:
            reply = fault.effect
        if reply == STALL:
            self._closing.wait(60)
        if reply in (DROP, STALL):
            handler.close_connection = True
            return
        body = (
            reply.body
            if isinstance(reply.body, bytes)
            else b""
            if reply.body is None
            else json.dumps(reply.body).encode()
        )
        handler.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers, "Content-Length": len(body)}.items():
            handler.send_header(name, str(value))
        if handler.headers.get("User-Agent", "").startswith("git"):
            # Git would try again by itself after a fault on a connection that it had used before.
            handler.send_header("Connection", "close")
        handler.end_headers()
        handler.wfile.write(body)


def _body(handler):
    if handler.headers.get("Transfer-Encoding") != "chunked":
        return handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
    chunks = []
    while size := int(handler.rfile.readline(), 16):
        chunks.append(handler.rfile.read(size + 2)[:-2])
    handler.rfile.readline()
    return b"".join(chunks)
