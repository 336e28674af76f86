"""Fails a test that starts something slow without the marker for it, so `make check` stays quick.

While a test without markers runs, this folder is on PYTHONPATH. Python then imports this file at
the start of every process, so the guard also covers commands, detached schedulers and trials.
"""

import os
import sys

SWITCH = "UNMARKED_TEST"

_PROGRAMS = {
    "gcs_server": "ray",
    "netdata": "monitors",
    "run-driver": "browser",  # Playwright's.
    "soffice": "office",
}


def _refuse_slow_things(event, arguments):
    if event == "import":
        need = "tensorflow" if arguments[0].startswith("tensorflow.") else None
    elif event == "subprocess.Popen":
        names = (str(word).rpartition("/")[2] for word in arguments[1])
        need = next((_PROGRAMS[name] for name in names if name in _PROGRAMS), None)
    else:
        return
    if need and SWITCH in os.environ:
        raise RuntimeError(f"{os.environ[SWITCH]} needs a marker: {need}. See tests/markers.py.")


sys.addaudithook(_refuse_slow_things)
