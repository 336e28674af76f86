"""A sweep file of Weights & Biases, as a grid of one row."""
