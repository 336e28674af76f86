"""The grid as a spreadsheet: where its tables stand, and what may be written in a cell."""
