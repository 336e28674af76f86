"""What a later version has lost or changed. Additions do not count."""


def differences(old, new, place=""):
    """A line for each part of a JSON document that `new` lacks, or holds with another value."""
    if isinstance(old, dict) and isinstance(new, dict):
        lines = [f"{place}/{key} is gone" for key in old if key not in new]
        parts = [(key, old[key], new[key]) for key in old if key in new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        lines, parts = [], zip(range(len(old)), old, new, strict=False)
    else:
        return [] if old == new else [f"{place} was {old!r}, and is {new!r}"]
    return lines + [line for key, *pair in parts for line in differences(*pair, f"{place}/{key}")]


def lost_keys(old, new, place=""):
    """The keys of a JSON document that `new` lacks, whatever their values."""
    if isinstance(old, list) and isinstance(new, list):
        return [key for pair in zip(old, new, strict=False) for key in lost_keys(*pair, place)]
    if not isinstance(old, dict | list):
        return []
    if type(old) is not type(new):
        return [f"{place}/*"]
    return [
        lost
        for key, value in old.items()
        for lost in (
            lost_keys(value, new[key], f"{place}/{key}") if key in new else [f"{place}/{key}"]
        )
    ]
