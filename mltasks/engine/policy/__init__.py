"""Decides what runs where and when. Plain code: no Ray, no files and no clock."""
