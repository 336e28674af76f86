"""`rayrig plan`: how a grid was read."""

import typer

from rayrig.cli import output
from rayrig.cli.options import Command, Grid, Json, Rows, Sample, Sheet, Trainer

app = typer.Typer()


@app.command()
def plan(
    grid: Grid,
    trainer: Trainer = None,
    command: Command = None,
    sheet: Sheet = None,
    rows: Rows = None,
    sample: Sample = None,
    as_json: Json = False,
) -> None:
    """Show how a grid is read, and train nothing."""
    from mltasks.planning import PlanOptions, make_plan
    from rayrig.cli.views.plan import show_plan

    planned = make_plan(grid, PlanOptions(trainer, command, sheet, rows, sample))
    for notice in planned.notices:
        output.notice(notice)
    if as_json:
        trials = [
            {"trial": trial.id, "row": trial.row, "seed": trial.seed, "params": trial.params}
            for trial in planned.trials
        ]
        output.print_json({"trials": trials})
    else:
        show_plan(planned)
