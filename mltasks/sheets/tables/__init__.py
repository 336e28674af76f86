"""Files of rows and columns, however they were saved. Grids and datasets are read from here."""
