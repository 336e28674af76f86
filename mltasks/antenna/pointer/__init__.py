"""Cells that might come next, and the evidence for each, as `pointer` and `copy` take them.

A network learns how to weigh the evidence, whichever cell it is about. It can therefore name a
cell that the training part lacks, as soon as some phone has been there.
"""
