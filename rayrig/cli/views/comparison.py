"""Several sweeps side by side, with what differs between them."""

from rich.table import Column, Table
from rich.text import Text

from rayrig.cli import output
from rayrig.formatting import listed
from rayrig.report import RunComparison
from rayrig_common.messages import without_controls

_MOST_LINES = 12  # Of one topic. The page has more.


def print_comparison(comparison: RunComparison) -> None:
    columns = (Column(_text(name), justify="right", overflow="fold") for name in comparison.runs)
    table = Table(Column("", overflow="fold"), *columns, box=None, pad_edge=False)
    for name, row in comparison.facts().items():
        table.add_row(*map(_text, [name, *row]))
    topics = {"The best's parameters": comparison.best_parameters(), **comparison.differences}
    for topic, lines in topics.items():
        if lines:
            table.add_row()
            table.add_row(Text(topic, "bold"))
        for name, row in list(lines.items())[:_MOST_LINES]:
            table.add_row(*map(_text, [f"  {name}", *row]))
        if len(lines) > _MOST_LINES:
            table.add_row(Text(f"  and {len(lines) - _MOST_LINES:,} more", "dim"))
    output.stdout.print(table)

    sentences = [""]
    if same := [topic.lower() for topic, lines in comparison.differences.items() if not lines]:
        sentences.append(f"The same in all: {listed(same, len(same))}.")
    for name, best in list(comparison.bests.items())[:1]:
        sentences.append(f"Best: {name}, with {best.label}.")
    if comparison.lead:
        sentences.append(comparison.lead.in_words)
    output.stdout.print(_text("\n".join(sentences)), soft_wrap=True)
    if comparison.goal and (warning := comparison.goal.warning()):
        output.notice(warning)


def _text(text: str) -> Text:
    return Text(without_controls(text))
