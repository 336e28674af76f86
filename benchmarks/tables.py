"""Benchmarks print Markdown, which goes into the docs as it is."""


def table(*rows: tuple[str, ...]) -> None:
    """The first row is the header."""
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    print(head, "|---" * len(rows[0]) + "|", *body, "", sep="\n", flush=True)
