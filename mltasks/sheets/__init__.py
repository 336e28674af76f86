"""From a file to its rows (`tables`), and from those to a grid of parameters (`grid`)."""
