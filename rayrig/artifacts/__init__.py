"""A sweep as one archive for others, and training it afresh from that."""
