"""One HTML file from a template, with its style, scripts and data inside."""

import base64
import zlib
from collections.abc import Mapping, Sequence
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
_FILTERS = "duration figure listed moment percent setting size spread volume"


def write_page(
    path: Path,
    template: str,
    scripts: Sequence[str],
    data: Mapping[str, Any],
    *,
    has_charts: bool = True,
    **context: Any,
) -> None:
    """`scripts` run in order as one module, and find `data` as JSON in the element `#data`.

    Unless it `has_charts`, the page lacks the plotting library, and its scripts must draw nothing.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rayrig.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(formatting, name) for name in _FILTERS.split()}
    environment.filters["count"] = counted
    sources = [(_STATIC / f"{name}.js").read_text("utf-8") for name in ("text", "charts", *scripts)]
    page = environment.get_template(template).render(
        context,
        version=version("rayrig"),
        style=Markup((_STATIC / "page.css").read_text("utf-8")),
        plotly=Markup(_compressed_plotly() if has_charts else ""),
        script=Markup("\n".join(sources)),
        # Without a "<", nothing in the users' text can end the script element.
        data=Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c")),
    )
    with atomic_write(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _compressed_plotly() -> str:
    """static/charts.js inflates it. Plotly's package has only the bundle with every chart."""
    bundle = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    # A higher level saves 4% more, and takes twice as long.
    return base64.b64encode(zlib.compress(Path(str(bundle)).read_bytes(), 4)).decode()
