"""On a stand-in for TensorFlow's list of devices: these tests use no GPU."""

import pytest
import tensorflow as tf

from mltasks.antenna.device import Device, claim_device

pytestmark = pytest.mark.tensorflow


def test_share_of_a_gpu_gets_memory_growth_and_the_cards_name(monkeypatch):
    growing = []
    experimental = tf.config.experimental
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [f"{kind}:0"])
    monkeypatch.setattr(experimental, "get_memory_growth", lambda gpu: gpu in growing)
    monkeypatch.setattr(experimental, "set_memory_growth", lambda gpu, _: growing.append(gpu))
    monkeypatch.setattr(experimental, "get_device_details", lambda _: {"device_name": "Tesla T4"})

    assert claim_device(0) == Device("/CPU:0", "CPU")
    assert growing == []
    assert claim_device(0.25) == claim_device(0.25) == Device("/GPU:0", "Tesla T4")
    assert growing == ["GPU:0"]
