"""`rayrig watch`: a run folder's report, served on loopback and kept up to date.

An open page asks `server` for news every second. `watcher` answers from a `live_report`, which
makes the page anew as `rayrig.report` does, and sends only its `changes`.
"""
