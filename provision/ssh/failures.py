"""Turn OpenSSH's error messages into a cause and a fix."""

import re

from provision.node import Login

CHANGED_KEY = re.compile("IDENTIFICATION HAS CHANGED|Host key verification failed")
DENIED = re.compile("Permission denied")
# The methods that are left. A password beside keys more likely means that the key is wrong.
ASKS_FOR_MORE = re.compile(
    r"Permission denied \(([^)]*keyboard-interactive[^)]*|(?![^)]*publickey)[^)]*password[^)]*)\)"
)
LOST_JUMP = re.compile("closed by UNKNOWN|kex_exchange_identification")
NO_SHELL = "no shell started"

# The first that matches wins: a key with open permissions also ends in "Permission denied".
_EXPLANATIONS = {
    CHANGED_KEY.pattern: (
        "has a different host key from the one pinned at the first login. A testbed makes new "
        "keys when it re-images a node; otherwise someone may be intercepting the connection. "
        "If you expect the change, run `rayrig up` with --accept-new-host-keys."
    ),
    "UNPROTECTED PRIVATE KEY": "needs a key that other users can read. Run `chmod 600` on {key}.",
    "Too many authentication failures": (
        "gave up before SSH had tried all of your agent's keys. Name the right key, and set "
        "`IdentitiesOnly yes` for the host in ~/.ssh/config."
    ),
    ASKS_FOR_MORE.pattern: (
        "refused the login, and asks for a password or a second factor. Run rayrig in a terminal "
        "to answer once, or keep a connection open with ControlMaster in ~/.ssh/config. If a key "
        "should be enough, check the user's name, and that the node accepts {key}."
    ),
    DENIED.pattern: (
        "refused the login. Check the user's name, and that the node accepts {key}. "
        "A key with a passphrase needs a terminal to ask on, or `ssh-add` beforehand."
    ),
    NO_SHELL: "lets you in, but starts no shell. Look for a hung NFS mount.",
    "Could not resolve hostname": "has a name that does not resolve. Check its spelling.",
    "Connection refused": "does not answer: connection refused. Check its port and its sshd.",
    "Network is unreachable": (
        "does not answer: this machine has no route to it. An IPv6-only node needs IPv6 here, "
        "or a jump host."
    ),
    "timed out|No route to host|not responding|closed by|Connection (closed|reset)|Broken pipe": (
        "does not answer. Check that it is on and that its reservation has not ended."
    ),
}


def explain(login: Login, stderr: str) -> str:
    """Why the login failed, as a sentence that follows the machine's name."""
    for pattern, explanation in _EXPLANATIONS.items():
        if re.search(pattern, stderr):
            return f"({describe(login)}) " + explanation.format(key=login.key or "your key")
    return f"({describe(login)}) does not answer: {last_lines(stderr) or 'the connection closed'}"


def describe(login: Login) -> str:
    host = f"[{login.host}]" if ":" in login.host else login.host
    return (
        (f"{login.user}@" if login.user else "") + host + (f":{login.port}" if login.port else "")
    )


def last_lines(text: str, count: int = 5) -> str:
    return "\n".join(text.strip().splitlines()[-count:])


def is_known(stderr: str) -> bool:
    return any(re.search(pattern, stderr) for pattern in _EXPLANATIONS)
