"""Samples that rayrig takes itself with psutil, for a machine that has no Netdata."""
