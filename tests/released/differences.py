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


def shape(document):
    """The keys of a JSON document and the kinds of their values, to compare with `differences`."""
    if isinstance(document, dict):
        return {key: shape(value) for key, value in document.items() if value is not None}
    if isinstance(document, list):
        return [shape(value) for value in document[:1]]
    return "number" if type(document) in (int, float) else type(document).__name__
