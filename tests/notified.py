"""A service on loopback for `--notify`. As a script on a node, it prints what it gets."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "not-a-real-hook-42"


class Service(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/{TOKEN}"
        self.got, self.status = [], 200
        self.answers = threading.Event()  # Clear it, and the service hangs.
        self.answers.set()

    def take(self, message):
        self.got.append(message)

    @property
    def titles(self):
        return [message["title"] for message in self.got]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == f"/{TOKEN}"
        self.server.take(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.answers.wait()
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def running_service():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield service
        finally:
            service.answers.set()
            service.shutdown()


if __name__ == "__main__":
    service = Service(int(sys.argv[1]))
    service.take = lambda message: print(json.dumps(message), flush=True)
    print("{}", flush=True)
    service.serve_forever()
