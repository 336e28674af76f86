"""A flow as one job: its trials belong to steps, and a step waits for those that it needs.

`state` gives each step's status, `ready` picks the trials that may run now, `outputs` gathers a
finished step's files for the next, and `resume` decides what a new launch has to do.
"""
