"""What the commands print: tables, progress and summaries. Commands import these late."""
