"""What runs on a node once it has the environment's Python.

It is copied to nodes under another name, so its imports are relative. It starts for every look at
a node, so it imports only the standard library until it needs Ray.
"""
