"""The trials' own environment: `resolving` makes a `lock` here, and `building` builds it there.

The engine then passes the build from the head to the other nodes.
"""
