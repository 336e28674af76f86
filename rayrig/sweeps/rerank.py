"""Ranking a finished sweep by another metric. The journal keeps it, so every output follows."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal, read_record
from mltasks.engine.supervisor import wait_until_gone
from mltasks.goal import MEASURED, Goal, parse_goals
from mltasks.record import Attempt
from rayrig.sweeps.follow import SweepResult, catch_up, current_result
from rayrig.sweeps.reread import read_logs, store
from rayrig.sweeps.run_folder import explaining_write_errors, launcher_lock
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)


def rerank(path: Path, metric: str | Sequence[str]) -> SweepResult:
    folder = SweepFolder(path.resolve())
    with Journal(folder) as journal, explaining_write_errors(folder):
        job = journal.job()
        goal, second = parse_goals(metric, (job.rules.goal, job.rules.second_goal))
        assert goal
        if job.plan.steps:
            raise InputError(
                f"{path} holds a flow, whose later steps were given the best trial of each sweep. "
                "Set `metric` on the step in the flow's file, and run the flow again."
            )
        problem = catch_up(folder, journal)
        if journal.job_state().ending is None:
            raise InputError(
                (f"{problem}\n" if problem else "")
                + f"The sweep in {path} has not ended, so its metric cannot change. Wait for it "
                "with `rayrig attach`, or end it with `rayrig stop`."
            )
        with launcher_lock(folder):
            wait_until_gone(folder)
            job = journal.job()
            rules = replace(job.rules, goal=goal, second_goal=second, is_reranked=True)
            job = replace(job, rules=rules)
            readings, unread = read_logs(job, journal)
            if unread:
                names = " and ".join(f'"{each.metric}"' for each in (goal, second) if each)
                raise InputError(
                    f"{folder.trial(unread[0].trial)} has no log to look for {names} in. "
                    f"`rayrig sweep` on the run folder, with that --metric, runs such trials again."
                )
            reread = {each.attempt.trial: each.attempt for each in readings}
            _check_given(goal, folder, reread)
            if second and second.metric not in MEASURED:
                _check_given(second, folder, reread)
            if (job.rules.asha or job.rules.search) and goal != read_record(folder.root).goal:
                _log.warning("--asha or --search chose which trials ran by the earlier metric.")
            store(readings, journal)
            journal.write(job)
            return current_result(folder, journal)


def _check_given(goal: Goal, folder: SweepFolder, reread: Mapping[str, Attempt]) -> None:
    latest = {**read_record(folder.root).latest(), **reread}
    results = [each for each in latest.values() if each.ending == "done"]
    rankable = dict.fromkeys(
        name
        for result in results
        for name in result.metrics
        if replace(goal, metric=name).score(result.metrics) is not None
    )
    if goal.metric not in rankable:
        others = f"Choose from: {', '.join(rankable)}." if rankable else "None gave any number."
        raise InputError(
            f'No finished trial in {folder.root} gave a number for "{goal.metric}". {others}'
        )
