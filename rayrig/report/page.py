"""One HTML page from a template, with its style, scripts and data inside."""

import base64
import gc
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution, version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from rayrig import formatting
from rayrig_common.files import atomic_write
from rayrig_common.messages import counted

TIMELINE_SCRIPTS = ("marks", "lanes", "timeline")

_STATIC = files("rayrig.report") / "static"
_SHARED_SCRIPTS = ("text", "morph", "navigation", "theme", "when_seen", "legend", "charts", "print")
# Where Plotly's bundle sets up each of its kinds of trace: `.register([a(),b(),...])`.
_KINDS_OF_TRACE = re.compile(rb"\.register\(\[((?:[\w$]+\(\),?){20,})\]\)")
_FILTERS = "duration figure listed moment percent setting size spread volume"


class Page:
    """`scripts` run in order as one module, and find `data` as JSON in the element `#data`.

    Unless it `has_charts`, its file lacks the plotting library, and its scripts must draw nothing.
    Served live, it always has the library, and `live_scripts` run before the others.
    """

    def __init__(
        self,
        template: str,
        scripts: Sequence[str],
        data: Mapping[str, Any],
        *,
        has_charts: bool = True,
        live_scripts: Sequence[str] = (),
        **context: Any,
    ) -> None:
        self.template, self.data = template, data
        self._scripts, self._live_scripts = scripts, live_scripts
        self._has_charts, self._context = has_charts, context

    def write(self, path: Path) -> None:
        assets = _assets(self._scripts, self.data, has_charts=self._has_charts)
        with atomic_write(path) as draft:
            draft.write_bytes(self._render(assets, is_live=False))

    def live(self, data: Mapping[str, Any]) -> str:
        """The whole page as `watch` serves it."""
        assets = _assets((*self._live_scripts, *self._scripts), data, has_charts=True)
        return self._render(assets, is_live=True).decode()

    def markup(self) -> str:
        """That page without style, scripts and data. One that is open takes its text from this."""
        return self._render(None, is_live=True).decode()

    def _render(self, assets: Mapping[str, Markup] | None, *, is_live: bool) -> bytes:
        template = _environment().get_template(self.template)
        has_charts = is_live or self._has_charts
        page = template.render(self._context, assets=assets, is_live=is_live, has_charts=has_charts)
        return page.encode(errors="replace")  # A file's name need not be UTF-8.


@contextmanager
def without_collecting_garbage() -> Iterator[None]:
    """Else a third of a large page's time goes to searching its own objects, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rayrig.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {name: getattr(formatting, name) for name in _FILTERS.split()}
    environment.filters["count"] = counted
    environment.globals["version"] = version("rayrig")
    return environment


def _assets(
    scripts: Sequence[str], data: Mapping[str, Any], *, has_charts: bool
) -> dict[str, Markup]:
    names = (*_SHARED_SCRIPTS, *scripts)
    return {
        "style": Markup(_style()),
        "plotly": Markup(_compressed_plotly() if has_charts else ""),
        "loader": Markup((_STATIC / "load_plotly.js").read_text("utf-8")),
        "script": Markup("\n".join((_STATIC / f"{name}.js").read_text("utf-8") for name in names)),
        # Without a "<", nothing in the users' text can end the script element.
        "data": Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c")),
    }


def _style() -> str:
    """Every style sheet. The others override page.css, and print.css all of them."""
    names = sorted(file.name for file in _STATIC.iterdir() if file.name.endswith(".css"))
    names.sort(key=lambda name: {"page.css": -1, "print.css": 1}.get(name, 0))
    return "\n".join((_STATIC / name).read_text("utf-8") for name in names)


@cache
def _compressed_plotly() -> str:
    """static/load_plotly.js inflates it, and picks the kinds of trace that it needs.

    Plotly's package has only the bundle with every kind, and setting up the others would take
    most of the time that a page needs to open.
    """
    bundle = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    source = _KINDS_OF_TRACE.sub(
        lambda kinds: b".register(neededKinds([%b]))" % kinds[1].replace(b"()", b""),
        Path(str(bundle)).read_bytes(),
    )
    # A higher level saves 4% more, and takes twice as long.
    return base64.b64encode(zlib.compress(source, 4)).decode()
