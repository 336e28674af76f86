"""The process that imports a trainer and runs its trials, one after another.

It uses the standard library and relative imports alone. So any Python can run it, and a user's
module may share a name with one of ours.
"""
