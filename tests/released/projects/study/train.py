import time


def train(params):
    time.sleep(0.2)
    return {"score": params["x"]}
