"""Pages that stand alone: one HTML file each, which needs no network."""

from rayrig.report.comparison import Comparison, write_comparison
from rayrig.report.recording import write_recording
from rayrig.report.sweep import write_report

__all__ = ["Comparison", "write_comparison", "write_recording", "write_report"]
