"""Views of a sweep's record: the ranking, a table, a CSV file and the user's own workbook."""
