def error(value, target):
    return abs(value - target)
