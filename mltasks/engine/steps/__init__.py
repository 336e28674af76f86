"""A flow as one job: its trials belong to steps, and a step waits for those that it needs.

`standing` says how each step stands, `gate` lets the scheduler at those that may run, `handover`
lays out a finished step's files for the next, and `resuming` settles what a launch has to do.
"""
