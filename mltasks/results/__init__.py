"""Views of a sweep's record: a table, a CSV file and the user's own workbook."""

from mltasks.results.frame import results_table
from mltasks.results.writing import write_results

__all__ = ["results_table", "write_results"]
