"""Copy files to and from all nodes at once, as a tar stream over each node's Fabric connection.

SFTP would take several round trips for each file, and fails where a login prints anything.
"""
