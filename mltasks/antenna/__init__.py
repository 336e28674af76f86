"""The built-in trainer: which antenna will a phone be seen on next?"""
