"""The HTML reports. Each is one file that needs no network.

`sweep`, `flow`, `scaling`, `comparison` and `recording` each write one kind of page, through
`page`. The other modules compute the pages' sections.
"""

from rayrig.report.comparison import RunComparison, write_comparison
from rayrig.report.recording import write_recording
from rayrig.report.sweep import write_report

__all__ = ["RunComparison", "write_comparison", "write_recording", "write_report"]
