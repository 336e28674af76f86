"""Files of rows and columns, however they were saved. Grids and traces are both read from here."""
