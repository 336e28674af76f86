"""Flows. One is launched and followed as a sweep is; only its plan and its outputs differ."""
