"""Runs a plan's trials on Ray and keeps their results.

On the head, `keeper` keeps one `scheduler` alive. That asks `policy` what to run where, runs it
through the `pool` of `worker` slots, and writes to the `journal`, which `feed` mirrors home.
"""
