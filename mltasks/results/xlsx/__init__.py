"""Adding to an xlsx file while leaving the rest of it as it is, byte for byte.

openpyxl would not do: on saving, it drops charts, shapes and the saved value of every formula.
Without those values, the results could not serve as the next grid.
"""
