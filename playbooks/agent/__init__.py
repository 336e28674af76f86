"""`rayrig-node`: a node's health checks, and the supervision of its Ray.

It configures nothing; the roles do. It reaches nodes as a zipped program under another name, so its
imports are relative. It starts for every health check, so it imports Ray only to supervise it.
"""
