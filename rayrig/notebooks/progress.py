"""A progress bar in a Jupyter cell."""

import html
import sys
from typing import Any

from rayrig.cli.views.progress import progress_line
from rayrig.sweeps.progress import OnProgress, Progress


def progress_in_jupyter() -> OnProgress:
    """Anywhere else, it shows nothing."""
    ipython = sys.modules.get("IPython")
    if ipython is None or getattr(ipython.get_ipython(), "kernel", None) is None:
        return lambda _: None
    handle, shown = sys.modules["IPython.display"].DisplayHandle(), ""

    def show(progress: Progress) -> None:
        nonlocal shown
        if (line := progress_line(progress)) != shown:
            bar = f'<progress value="{progress.finished}" max="{progress.total}"></progress>'
            forms: dict[str, Any] = {"text/plain": line, "text/html": f"{bar} {html.escape(line)}"}
            (handle.update if shown else handle.display)(forms, raw=True)
            shown = line

    return show
