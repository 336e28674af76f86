"""From a trace file, as a logger or a spreadsheet saved it, to a dataset."""

from mltasks.traces.options import TraceOptions
from mltasks.traces.trace import Trace, TraceReader, read_trace

__all__ = ["Trace", "TraceOptions", "TraceReader", "read_trace"]
