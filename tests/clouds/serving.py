"""A WSGI application on loopback."""

import logging
import threading
from contextlib import contextmanager

from werkzeug.serving import make_server


@contextmanager
def served(application):
    """Gives its address."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
