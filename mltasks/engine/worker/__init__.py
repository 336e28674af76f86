"""What runs on every node: a `slot` for each concurrent trial, each with its warm `runner`."""
