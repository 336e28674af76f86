"""A sweep's figures as PDF and SVG files, drawn by matplotlib from the report's own numbers."""
