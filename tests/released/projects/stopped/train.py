import os
import time


def train(params):
    while str(params["x"]) in os.environ.get("WAITING", "").split():
        time.sleep(0.1)
    return {"score": 10 * params["x"]}
