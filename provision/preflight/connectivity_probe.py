"""connectivity.pl in Python 3.6, for Rocky Linux and its like, which have no Perl."""

import errno
import socket
import sys
from threading import Thread


def say(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def print_if_blocked(target: str) -> None:
    address, port = target.split(",")
    try:
        socket.create_connection((address, int(port)), timeout=4).close()
    except OSError:
        sys.stdout.write(f"{target} ")


def main(own: str, *ports: str) -> None:
    listeners = [socket.socket(socket.AF_INET6 if ":" in own else socket.AF_INET) for _ in ports]
    state = "ready"
    for index, listener in enumerate(listeners):
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((own, int(ports[index])))
            listener.listen(4096)
        except OSError as error:  # A port that is in use has a listener already.
            if error.errno == errno.EADDRNOTAVAIL:
                state = "foreign"
    say(state)

    targets = sys.stdin.readline().split()
    tries = [Thread(target=print_if_blocked, args=[target]) for target in targets]
    for each in tries:
        each.start()
    for each in tries:
        each.join()
    say("")
    sys.stdin.readline()


if __name__ == "__main__":
    main(*sys.argv[1:])
