"""Energy, from stand-ins: a folder laid out as Linux's powercap, and NVML's functions."""

import os
from pathlib import Path

import pytest

from mltasks.engine.policy.capacity import Allocation, Assignment, Resources
from mltasks.engine.ray_private import nvml
from mltasks.engine.worker import energy
from mltasks.engine.worker.energy import EnergyMeter, has_locked_counters
from mltasks.plan import Needs, Trial
from mltasks.record import Attempt
from tests.slots import Node

RANGE = 262_143_328_850  # Microjoules, as on a Xeon.
ZONES = {
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "core",
    "intel-rapl:0:1": "dram",
    "intel-rapl:1": "package-1",
    "intel-rapl:2": "psys",
    "intel-rapl-mmio:0": "package-0",
}


class Powercap:
    """Every zone rises alike, and three of them count."""

    def __init__(self, folder):
        self.folder, self.now = folder, 1_800_000_000
        for zone, name in ZONES.items():
            (folder / zone).mkdir(parents=True)
            (folder / zone / "name").write_text(f"{name}\n")
            (folder / zone / "max_energy_range_uj").write_text(f"{RANGE}\n")
        self.set(RANGE - 10**6)

    def set(self, microjoules):
        self.counter = microjoules % RANGE
        for zone in ZONES:
            (self.folder / zone / "energy_uj").write_text(f"{self.counter}\n")

    def draw(self, watts, seconds):
        self.now += seconds
        self.set(self.counter + watts * seconds * 10**6)

    def time(self):
        return self.now

    monotonic = time


@pytest.fixture
def powercap(tmp_path, monkeypatch):
    monkeypatch.setenv("RAYRIG_POWERCAP", str(tmp_path / "powercap"))
    monkeypatch.setattr(energy, "time", stand_in := Powercap(tmp_path / "powercap"))
    return stand_in


@pytest.fixture
def cards(monkeypatch, tmp_path):
    """Each has a name and millijoules, which are None where it has no counter."""
    library, found = nvml(), []

    def millijoules(card):
        if card["mJ"] is None:
            raise library.NVMLError(library.NVML_ERROR_NOT_SUPPORTED)
        return card["mJ"]

    for name, function in {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: len(found),
        "nvmlDeviceGetHandleByIndex": found.__getitem__,
        "nvmlDeviceGetHandleByUUID": lambda uuid: found[int(uuid.removeprefix("GPU-"))],
        "nvmlDeviceGetName": lambda card: card["name"],
        "nvmlDeviceGetTotalEnergyConsumption": millijoules,
    }.items():
        monkeypatch.setattr(library, name, function)
    monkeypatch.setenv("RAYRIG_POWERCAP", str(tmp_path / "none"))
    return found


def started(folder, *gpus):
    meter = EnergyMeter(folder / "energy.json", gpus)
    meter.start()
    return meter


def readings(meter, *, cpus=0.5, gpus=0, alone=False):
    trial = Trial("t", 2, {}, needs=Needs(alone=alone))
    attempt, allocation = Attempt("t", 1, "n", 0, cpus, 0), Allocation(0, cpus, trial.needs)
    return meter.readings(Assignment(trial, attempt, allocation, Resources(cpus, gpus)))


def joules(meter, **held):
    return [round(each.after - each.before) for each in readings(meter, **held)]


def test_a_long_trial_is_measured_through_several_wraps(powercap, tmp_path):
    meter = started(tmp_path)
    for _ in range(100):
        powercap.draw(watts=200, seconds=40)
        meter.keep_up()
    assert 3 * RANGE / 10**6 < 200 * 4000
    assert joules(meter) == [3 * 200 * 4000]


def test_slots_of_a_node_read_one_scale(powercap, tmp_path):
    first = started(tmp_path)
    powercap.draw(watts=100, seconds=1)
    second = started(tmp_path)
    powercap.draw(watts=100, seconds=2)
    spans = [(round(r.before), round(r.after)) for m in (first, second) for r in readings(m)]
    assert spans == [(0, 900), (300, 900)]


@pytest.mark.parametrize(
    "fault",
    [
        lambda powercap: powercap.draw(watts=200, seconds=1400),  # It wraps, unseen.
        lambda powercap: powercap.set(0),  # As after a suspend.
        lambda powercap: (powercap.folder / "intel-rapl:1/energy_uj").unlink(),
        lambda powercap: (powercap.folder / "intel-rapl:1/energy_uj").write_text(""),
        lambda powercap: None,  # It stands still.
    ],
)
def test_a_counter_in_doubt_gives_no_reading(powercap, tmp_path, fault):
    powercap.set(RANGE // 2)
    meter = started(tmp_path)
    fault(powercap)
    assert readings(meter) == []
    powercap.set(powercap.counter)
    meter.start()
    powercap.draw(watts=10, seconds=1)
    assert joules(meter) == [30], "the next attempt is measured again"


def test_counters_that_only_root_may_read_are_reported(powercap, tmp_path, monkeypatch):
    assert not has_locked_counters()
    read_text = Path.read_text

    def refuse(path):
        if path.name == "energy_uj":
            raise PermissionError
        return read_text(path)

    monkeypatch.setattr(Path, "read_text", refuse)
    meter = started(tmp_path)
    powercap.draw(watts=10, seconds=1)
    assert (readings(meter), has_locked_counters()) == ([], True)


def test_only_a_trial_with_every_core_has_the_processors_to_itself(powercap, tmp_path):
    meter, cores = started(tmp_path), os.cpu_count()
    powercap.draw(watts=10, seconds=1)
    assert [readings(meter, cpus=n)[0].is_exclusive for n in (cores, cores / 2)] == [True, False]
    assert readings(meter, alone=True) == []


@pytest.mark.parametrize(
    ("names", "gpus", "expected"),
    [
        ("AAA", ["1"], [2]),
        ("AAA", ["0", "1"], [1, 2]),
        ("AAA", ["1", "2"], []),  # The last has no counter.
        ("ABA", ["1"], []),  # CUDA may mean another card by that number.
        ("ABA", ["GPU-1"], [2]),
    ],
)
def test_the_gpus_that_a_slot_holds_are_read(cards, tmp_path, names, gpus, expected):
    cards += ({"name": name, "mJ": mj} for name, mj in zip(names, (5, 5, None), strict=True))
    meter = started(tmp_path, *gpus)
    cards[0]["mJ"] += 1000
    cards[1]["mJ"] += 2000
    assert joules(meter, gpus=len(gpus)) == expected


def test_a_share_of_a_gpu_is_not_exclusive(cards, tmp_path):
    cards.append({"name": "A", "mJ": 0})
    meter = started(tmp_path, "0")
    cards[0]["mJ"] = 1000
    assert [readings(meter, gpus=n)[0].is_exclusive for n in (1, 0.5)] == [True, False]


def test_a_real_slot_reads_the_counters_around_its_trial(powercap, tmp_path):
    trainer = """
    import os, pathlib
    counter = pathlib.Path(os.environ["RAYRIG_POWERCAP"], "intel-rapl:0/energy_uj")

    def train(params):
        counter.write_text(str(params["microjoules"]))
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        attempts = node.run({"microjoules": 4 * 10**6}, {"microjoules": 6 * 10**6})
    assert [(r.before, r.after) for a in attempts for r in a.energy] == [(0, 5), (5, 7)]
