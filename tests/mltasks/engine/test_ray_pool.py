"""Sweeps on one real Ray, which has two cores and claims the GPUs 5 and 7."""

import io
import json
import multiprocessing
import os
import tarfile
import textwrap
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest

from mltasks.engine import requests
from mltasks.engine.connection import embedded_ray
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.engine.scheduler import Scheduler
from mltasks.engine.sweep_queue import SweepQueue
from mltasks.goal import Goal
from mltasks.plan import Needs, Plan, Source, Trainer, Trial
from mltasks.record import Attempt
from tests.lab.nodes import wait_until

pytestmark = pytest.mark.ray

MEMORY = 300 << 20
# A trial says that it runs, and goes on until the test lets it end.
TRAINER = """
import os, pathlib, time

def train(params):
    signals = pathlib.Path(params["signals"])
    (signals / f"runs-{params['name']}").touch()
    while not any((signals / f"end-{name}").exists() for name in (params["name"], "all")):
        time.sleep(0.05)
    return {"score": 1, "gpus": "ids " + os.environ["CUDA_VISIBLE_DEVICES"]}
"""
REPORTING = TRAINER.replace(
    "(params):", "(params, trial):\n    trial.report(1, loss=params['loss'])"
)
WITH_TASKS = """
import ray

def train(params):
    ray.init(address=params["address"], log_to_driver=False)
    return {"score": ray.get(ray.remote(num_cpus=2)(lambda: 42).remote())}
"""

_connection = ExitStack()


def _start_ray(folder):
    resources = json.dumps({"CPU": 2, "GPU": 2})
    os.environ.update(RAY_OVERRIDE_RESOURCES=resources, CUDA_VISIBLE_DEVICES="5,7")
    os.environ["RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO"] = "1"  # As older Rays do by themselves.
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # Or a failed test's scheduler starts a plain Ray.
    _connection.enter_context(embedded_ray(Sweep(folder, "owner", []).folder))


def _stop_ray():
    _connection.close()


@pytest.fixture(scope="module")
def on_ray(tmp_path_factory):
    """Calls a function of this file in the process that is connected."""
    context, folder = multiprocessing.get_context("spawn"), tmp_path_factory.mktemp("ray")
    with ProcessPoolExecutor(1, context, _start_ray, (folder,)) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()
        process.submit(_stop_ray).result()


class Sweep:
    def __init__(self, folder, name, needs, trainer=TRAINER, params=(), first=False, **rules):
        self.folder, self._signals = SweepFolder(folder / name), folder
        params = dict(params, signals=str(folder))
        trials = [
            Trial(f"{name}{n}", n, params | {"name": f"{name}{n}"}, needs=each)
            for n, each in enumerate(needs)
        ]
        plan = Plan(Source("grid.csv", None, 1), Trainer("function", ("train.py", "train")), trials)
        job = Job(f"{folder.name}-{name}", time.time(), plan, Rules(**rules), bundle="b")
        self.folder.archive("b").parent.mkdir(parents=True)
        with tarfile.open(self.folder.archive("b"), "w") as archive:
            member, code = tarfile.TarInfo("train.py"), textwrap.dedent(trainer).encode()
            member.size = len(code)
            archive.addfile(member, io.BytesIO(code))
        with Journal(self.folder, create=True) as journal:
            journal.write(job)
        self.folder.private.mkdir()
        self.folder.queue_name.write_text(str(folder / "queue"))
        SweepQueue.of(self.folder).join(job, self.folder, first=first)

    def start(self):
        from mltasks.engine.ray_pool import RayPool

        def schedule():
            with Journal(self.folder) as journal:
                Scheduler(self.folder, journal, RayPool(self.folder)).run()

        self._thread = ThreadPoolExecutor(1).submit(schedule)
        return self

    def await_trials(self, count):
        """Until so many trials of all sweeps have started."""
        wait_until(lambda: self._thread.done() or len(list(self._signals.glob("runs-*"))) >= count)

    def end(self, trial):
        (self._signals / f"end-{trial}").touch()

    def attempts(self):
        with Journal(self.folder) as journal:
            return list(journal.all(Attempt))

    def await_waiting(self):
        with Journal(self.folder) as journal:
            return wait_until(lambda: journal.job_state().waits_for)

    def finish(self):
        self.end("all")
        self._thread.result(timeout=300)
        return self.attempts()


def await_used(**expected):
    """Ray's figures lag a little. Resources that are not named must be free."""
    import ray

    def used():
        total, free = ray.cluster_resources(), ray.available_resources()
        amounts = {name: total[name] - free.get(name, 0) for name in ("CPU", "GPU", "memory")}
        return {name: round(amount, 3) for name, amount in amounts.items() if amount > 0.001}

    wait_until(lambda: used() == expected)


def _holding(folder):
    sweep = Sweep(folder, "a", [Needs(gpus=1, memory=MEMORY), Needs(gpus=0.5)]).start()
    sweep.await_trials(2)
    await_used(CPU=2, GPU=1.5, memory=MEMORY)
    sweep.end("a0")
    await_used(CPU=1, GPU=0.5)
    attempts = sweep.finish()
    await_used()
    return attempts


def test_a_trial_holds_its_resources_while_it_runs_and_takes_rays_gpu_ids(on_ray, tmp_path):
    attempts = on_ray(_holding, tmp_path)
    assert {attempt.metrics["gpus"] for attempt in attempts} == {"ids 5", "ids 7"}


def _alone(folder):
    return Sweep(folder, "a", [Needs(gpus=1, alone=True)]).start().finish()


def test_a_trial_that_runs_alone_sees_the_nodes_gpus_though_it_holds_none(on_ray, tmp_path):
    assert [attempt.metrics["gpus"] for attempt in on_ray(_alone, tmp_path)] == ["ids 5,7"]


def _sharing(folder):
    first = Sweep(folder, "a", [Needs()] * 2).start()
    first.await_trials(2)
    second = Sweep(folder, "b", [Needs()] * 2, retries=0).start()
    second.await_waiting()
    waiting = second.attempts()
    first.end("a0")
    second.await_trials(3)
    return waiting, first.finish(), second.finish()


def test_a_second_sweep_takes_the_cores_as_the_first_frees_them(on_ray, tmp_path):
    waiting, first, second = on_ray(_sharing, tmp_path)

    assert waiting == []
    assert [(attempt.number, attempt.ending) for attempt in second] == [(1, "done")] * 2
    ends, starts = sorted(a.finished for a in first), sorted(a.started for a in second)
    assert ends[0] < starts[0] < ends[1]


def _overtaking(folder):
    """Waves keep their slots while those are idle, unless another sweep is to have them."""
    earlier = Sweep(folder, "a", [Needs()] * 4, order="waves").start()
    earlier.await_trials(2)
    urgent = Sweep(folder, "b", [Needs(gpus=1)] * 2, first=True).start()
    urgent.await_waiting()
    for count, trial in enumerate(("a0", "a1"), 3):
        earlier.end(trial)
        urgent.await_trials(count)
    started = sorted(file.name.removeprefix("runs-") for file in folder.glob("runs-*"))
    return started, earlier.finish() + urgent.finish()


def test_a_sweep_that_goes_first_gets_the_next_slots_and_ends_no_trial(on_ray, tmp_path):
    started, attempts = on_ray(_overtaking, tmp_path)

    assert started == ["a0", "a1", "b0", "b1"]
    assert [(attempt.number, attempt.ending) for attempt in attempts] == [(1, "done")] * 6


def _behind_a_program(folder):
    import ray

    group = ray.util.placement_group([{"CPU": 2}])
    ray.get(group.ready())
    sweep = Sweep(folder, "a", [Needs()] * 2, retries=0).start()
    time.sleep(7)  # Long enough to have started trials, and to postpone them.
    waiting = sweep.attempts()
    ray.util.remove_placement_group(group)
    return waiting, sweep.finish()


def test_a_sweep_waits_for_cores_that_another_program_holds(on_ray, tmp_path):
    waiting, attempts = on_ray(_behind_a_program, tmp_path)
    assert (waiting, [(each.number, each.ending) for each in attempts]) == ([], [(1, "done")] * 2)


def _edited_under_asha(folder):
    rules = {"asha": True, "goal": Goal("loss", "min")}
    sweep = Sweep(folder, "a", [Needs()], REPORTING, {"loss": 1}, **rules).start()
    sweep.await_trials(1)
    with Journal(sweep.folder) as journal:
        job = journal.job()
    worse = Trial("b0", 0, {**job.plan.trials[0].params, "name": "b0", "loss": 2})
    edit = requests.Edit(replace(job, plan=replace(job.plan, trials=[worse])), "")
    sweep.folder.requests.mkdir()
    requests.keep_copy(sweep.folder, requests.new_name(job), edit)
    sweep.await_trials(2)
    return sweep.finish()[-1]


def test_a_trial_that_an_edit_has_dropped_sets_no_bar_for_asha(on_ray, tmp_path):
    last = on_ray(_edited_under_asha, tmp_path)
    assert (last.trial, last.ending, len(last.rungs)) == ("b0", "done", 1)


def _many_slots(folder):
    sweep = Sweep(folder, "a", [Needs()] * 3, slots=3).start()
    sweep.await_trials(3)
    await_used(CPU=2)
    return sweep.finish()


def test_more_slots_than_cores_share_the_cores_and_see_no_gpu(on_ray, tmp_path):
    attempts = on_ray(_many_slots, tmp_path)
    assert [(each.ending, each.metrics["gpus"]) for each in attempts] == [("done", "ids ")] * 3


def _with_tasks(folder):
    import ray

    params = {"address": ray.get_runtime_context().gcs_address}
    return Sweep(folder, "a", [Needs()] * 2, WITH_TASKS, params, retries=0).start().finish()


def test_a_trainer_can_start_ray_tasks_that_need_every_core(on_ray, tmp_path):
    attempts = on_ray(_with_tasks, tmp_path)
    assert [each.metrics["score"] for each in attempts if each.ending != "lost"] == [42, 42]
