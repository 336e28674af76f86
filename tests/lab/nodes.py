"""Looking at lab nodes through plain OpenSSH, not through the code under test."""

import subprocess
import time

OPTIONS = ("-oBatchMode=yes", "-oConnectTimeout=60", "-oServerAliveInterval=20")


def ssh_command(lab, node, script):
    return ["ssh", "-F", str(lab.ssh_config), *OPTIONS, node, script]


def ssh(lab, node, script, *, status=0, stdin=""):
    """Run a shell script on a node, check its exit status unless that is None, give its output."""
    command = ssh_command(lab, node, script)
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=900)
    assert status in (None, result.returncode), result.stdout + result.stderr
    return result.stdout.strip()


def stand_in(lab, node, program, script):
    path = f"/usr/local/bin/{program}"
    ssh(lab, node, f"sudo tee {path} && sudo chmod +x {path}", stdin=f"#!/bin/sh\n{script}\n")


def wait_until(condition, seconds=300, pause=0.2):
    """The limit only ends a test that has failed, so it is far beyond what a slow machine needs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)
    return value
