"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_SEVERAL = "Several node lists make one cluster, and - reads one from standard input."
_NODES = typer.Option(
    "--inventory", "-i", metavar="INV", help=f"A node list, or a cloud file. {_SEVERAL}"
)
_BACKEND = typer.Option(
    "--inventory",
    "-i",
    metavar="INV",
    help="Where to run: a node list, a cloud or Slurm file, or the URL of a Ray's dashboard. "
    + _SEVERAL,
)
Nodes = Annotated[Path, _NODES]
OptionalNodes = Annotated[Path | None, _NODES]
Backend = Annotated[Path, _BACKEND]
OptionalBackend = Annotated[Path | None, _BACKEND]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder (an earlier --out).")]
FolderOrId = Annotated[
    Path,
    typer.Argument(
        metavar="DIR", help="A run folder, or with -i the id that `status` shows for a sweep."
    ),
]
DatasetFile = Annotated[
    Path,
    typer.Argument(
        metavar="TRACE", help="The dataset: a row for each time a phone is seen on an antenna."
    ),
]
Separator = Annotated[
    str | None,
    typer.Option(
        metavar="CHAR",
        help="The character between the dataset's values, or tab or space.  [default: found]",
    ),
]
AskSudoPassword = Annotated[
    bool, typer.Option("--ask-sudo-password", "-K", help="Ask for the nodes' sudo password.")
]

# How to read a grid: `plan`, `sweep` and `scale`.
Grid = Annotated[
    Path,
    typer.Argument(
        metavar="GRID",
        help="The table of parameters (xlsx, xlsm, xls, ods, csv or tsv), or a W&B sweep file.",
    ),
]
Trainer = Annotated[
    str | None,
    typer.Option("--trainer", metavar="FILE.py:FUNC", help="Your own function to train with."),
]
Command = Annotated[
    str | None,
    typer.Option(
        "--command",
        metavar="TEMPLATE",
        help="Your own program, such as 'python train.py --lr {lr}'. {args} passes each column as "
        "an option, and {overrides} as Hydra's name=value.",
    ),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="The workbook's sheet to read.")
]
Rows = Annotated[
    str | None,
    typer.Option(
        "--rows", metavar="5-9,12", help="Only these rows, by the spreadsheet's row numbers."
    ),
]
Sample = Annotated[
    int | None,
    typer.Option(
        "--sample", metavar="N", help="Pick N combinations at random, the same ones each time."
    ),
]

# How to run trials: `sweep`, `flow` and `scale`.
Project = Annotated[
    Path | None,
    typer.Option(
        "--project", metavar="DIR", help="The folder that is shipped, and that trials run in."
    ),
]
NoSettings = Annotated[
    bool,
    typer.Option("--no-settings", help="Take no options from rayrig.toml or pyproject.toml."),
]
Requirements = Annotated[
    Path | None,
    typer.Option(
        "--requirements",
        metavar="FILE",
        help="Your packages: a uv.lock, pyproject.toml, requirements.txt or environment.yml.",
    ),
]
Python = Annotated[
    str | None,
    typer.Option("--python", metavar="X.Y", help="Your code's Python, from 3.9 on."),
]


def _announce_urls(urls: list[str] | None) -> list[str] | None:
    if any(urls or ()):
        from rayrig.secret_arguments import announce_secret_arguments

        announce_secret_arguments()
    return urls


def _announce_values(words: list[str] | None) -> list[str] | None:
    if words:
        from mltasks.engine.worker.masking import is_masked
        from rayrig.secret_arguments import announce_secret_arguments

        if any(is_masked(*word.split("=", 1)) for word in words if "=" in word):
            announce_secret_arguments()
    return words


Env = Annotated[
    list[str] | None,
    typer.Option(
        "--env",
        metavar="NAME[=VALUE]",
        callback=_announce_values,
        help="A variable for the trials, such as a token. Its value is never stored.",
    ),
]
EnvFile = Annotated[
    Path | None,
    typer.Option(
        "--env-file", metavar="FILE", help="As --env, for each NAME=VALUE line of a file."
    ),
]
Slots = Annotated[
    int | None,
    typer.Option("--slots", metavar="N", help="Trials at once on each node.  [default: its cores]"),
]
Metric = Annotated[
    list[str] | None,
    typer.Option(
        "--metric",
        metavar="NAME[:max|:min]",
        help="The metric to rank by. A command may print it as text: 'test loss 0.31'. "
        "A second --metric is weighed against it, in a Pareto front.",
    ),
]
Capture = Annotated[
    list[str] | None,
    typer.Option(
        "--capture",
        metavar="NAME=REGEX",
        help="A metric from a command's printed text: the last match's first group.",
    ),
]
Asha = Annotated[bool, typer.Option("--asha", help="Stop poor trials early.")]
Search = Annotated[
    int | None,
    typer.Option("--search", metavar="N", help="Run only N trials, chosen one by one by Optuna."),
]
Timeout = Annotated[
    str | None,
    typer.Option("--timeout", metavar="TIME", help="Fail a trial that runs longer: 90s, 10m, 2h."),
]
Deadline = Annotated[
    str | None,
    typer.Option(
        "--deadline",
        metavar="WHEN",
        help="Stop in time to fetch all results by then: 18:30, 2h, expiry (the end of the "
        "reservation), or none.",
    ),
]
Retries = Annotated[
    int,
    typer.Option(
        "--retries",
        metavar="N",
        help="How many times to retry a trial whose node or process is lost.",
    ),
]
MaxFails = Annotated[
    int | None,
    typer.Option("--max-fails", metavar="N", help="End the work once N trials have failed."),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        "--keep", metavar="GLOB", help="Fetch each trial's files that match, whatever their size."
    ),
]
ReuseProcess = Annotated[
    bool,
    typer.Option(
        "--reuse-process",
        help="Run a slot's trials in one process. Faster, but state carries over between trials.",
    ),
]
KeepResults = Annotated[
    bool,
    typer.Option(
        "--keep-results", help="Do not rerun finished trials, although code or data has changed."
    ),
]
Notify = Annotated[
    list[str] | None,
    typer.Option(
        "--notify",
        callback=_announce_urls,
        metavar="URL",
        help="Have the head send word to an Apprise URL, such as ntfy://TOPIC: of the end, of a "
        "lost node, and before the reservation ends.  [default: $RAYRIG_NOTIFY]",
    ),
]
First = Annotated[
    bool, typer.Option("--first", help="Go to the front of the queue. No running trial is ended.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Start the work, and do not wait for it.")]
Down = Annotated[bool, typer.Option("--down", help="Run `down` once the results are fetched.")]
