"""Fetch the samples that sampler.py has added on a host into its store."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from monitoring.clock import Span
from monitoring.host import Host
from monitoring.psutil.sampler import LOG_SECONDS
from monitoring.store import Store
from monitoring.tables import is_network_card

_TIMEOUT_SECONDS = 300
# Prints the lines of the logs in $1 whose time, which is their second word, is after $2 up to $3.
_LINES = f"""for log in "$1"/*.jsonl; do
    name=${{log##*/}}
    if [ -e "$log" ] && [ $((${{name%.jsonl}} + {LOG_SECONDS})) -gt "$2" ]; then
        awk -v after="$2" -v last="$3" '$2 + 0 > after && $2 + 0 <= last' "$log"
    fi
done"""


def fetch_psutil(host: Host, logs: str, store: Store, span: Span) -> None:
    """Append what the store lacks of the span, which is on the host's clock."""
    skew = store.cursor.skew
    after = max(math.floor(span.since), store.cursor.psutil_until + skew)
    last = sys.maxsize if span.until is None else math.ceil(span.until)
    command = ["sh", "-c", _LINES, "sh", logs, str(after), str(last)]
    if rows := list(_rows(host.run(command, timeout=_TIMEOUT_SECONDS))):
        store.append_rows("psutil", rows)
        store.commit(psutil_until=max(row["time"] for row in rows) - skew)


def _rows(text: bytes) -> Iterator[dict[str, Any]]:
    for line in text.splitlines():
        with suppress(ValueError):  # It is half written, or a power cut has torn it.
            sample = json.loads(line)
            interfaces = sample.pop("interfaces")
            cards = [rates for name, rates in interfaces.items() if is_network_card(name)]
            yield sample | {
                "net_in_mb_s": math.fsum(received for received, _ in cards),
                "net_out_mb_s": math.fsum(sent for _, sent in cards),
            }
