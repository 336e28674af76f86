"""Short ids that are a hash of what they name, such as a trial's parameters."""

import base64
import hashlib
import json

_ENCODER = json.JSONEncoder(sort_keys=True)
# 60 bits: the chance that two of a million trials share a name is below one in a million.
_LETTERS = 12


def content_id(content: object) -> str:
    """In base 32, since a spreadsheet takes some hexadecimal for a number."""
    digest = hashlib.sha256(_ENCODER.encode(content).encode()).digest()
    return base64.b32encode(digest[:10]).decode()[:_LETTERS].lower()
