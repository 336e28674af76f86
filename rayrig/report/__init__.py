"""Pages that stand alone: one HTML file each, which needs no network."""

from rayrig.report.sweep import write_report

__all__ = ["write_report"]
