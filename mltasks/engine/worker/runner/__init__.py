"""The process in which trainers run, one trial after another.

It uses the standard library and relative imports alone. So any Python can run it, and a user's
module may share a name with one of ours.
"""
