"""The processor or the GPU that a trial trains on."""

import os
from dataclasses import dataclass

import tensorflow as tf


@dataclass(frozen=True)
class Device:
    address: str  # For `tf.device`.
    name: str  # For the results.


def claim_device(gpus: float) -> Device:
    """The trial's GPU if it reserved any share of one, else the CPU. There is no fallback."""
    if not gpus:
        return Device("/CPU:0", "CPU")
    found = tf.config.list_physical_devices("GPU")
    if not found:
        raise RuntimeError(f"this row asks for a GPU, but {_why_no_gpu()}, or empty its gpus cell.")
    for gpu in found:
        # Otherwise the first trial takes all of a shared GPU's memory.
        if not tf.config.experimental.get_memory_growth(gpu):
            tf.config.experimental.set_memory_growth(gpu, True)
    details = tf.config.experimental.get_device_details(found[0])
    return Device("/GPU:0", details.get("device_name", "GPU"))


def _why_no_gpu() -> str:
    node = os.environ.get("RAYRIG_NODE", "this machine")
    if tf.test.is_built_with_cuda():
        return f"TensorFlow finds none on {node}. Check the driver there with nvidia-smi"
    return f"TensorFlow on {node} is built without CUDA. Install tensorflow[and-cuda] there"
