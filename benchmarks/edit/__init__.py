"""From an edit to its first result on a running lab, beside `ray job submit`. Needs root."""
