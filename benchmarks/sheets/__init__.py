"""Reading traces, planning grids and writing results, beside pandas."""
