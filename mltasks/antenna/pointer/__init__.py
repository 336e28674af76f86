"""The pointer model's view of a dataset: cells that might come next, and the evidence for each.

The network never learns a cell's identity, only how to weigh the evidence. It can therefore name
a cell that the training part lacks, as soon as some phone has been there.
"""
