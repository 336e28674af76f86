"""Finding, for each trial of a new plan, an earlier result that still holds."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from mltasks.engine.entries import EarlierPlan
from mltasks.engine.steps.foreach import expanded_id
from mltasks.ids import content_id
from mltasks.plan import Manifest, Plan, Step, Trial
from mltasks.planning.controls import decisive, passes_seed
from mltasks.planning.versions.changes import FileChange, ManifestChanges
from mltasks.planning.versions.manifest import step_key
from mltasks.record import Attempt

# Results that are worth keeping. A failure is tried again after an edit.
FINISHED = ("done", "stopped")


@dataclass
class Comparison:
    plan: Plan  # Its trials have the ids of the results that they keep.
    stale: set[str] = field(default_factory=set)  # Finished trials that changed files outdate.
    unfinished: set[str] = field(default_factory=set)  # Likewise, the last plan's other trials.
    changes: set[FileChange] = field(default_factory=set)  # The causes of both.
    kept: set[str] = field(default_factory=set)  # The last plan's results of own code that hold.
    returned: set[str] = field(default_factory=set)  # Superseded results that hold again.
    elsewhere: set[FileChange] = field(default_factory=set)  # Changed files that those do not name.


def compare(
    plan: Plan,
    history: Sequence[EarlierPlan],
    latest: Mapping[str, Attempt],
    *,
    vouch: bool = False,
) -> Comparison:
    """`history` has the newest first. With `vouch`, stale results are kept all the same."""
    return _Comparer(plan, history, latest, vouch).run() if history else Comparison(plan)


def work_of(trial: Trial, labels: Collection[str]) -> Hashable:
    """The same for trials of one trainer that can differ only in their files."""
    params = decisive(trial.params, trial.seed, labels)
    return trial.seed, repr(sorted(params.items()))


class _Earlier:
    """An earlier plan, with its differences from the new one."""

    def __init__(self, entry: EarlierPlan, manifest: Manifest | None, *, is_last: bool) -> None:
        self.entry, self.is_last, self._manifest = entry, is_last, manifest
        self.steps = {step.name: step for step in _steps_of(entry.plan)}

    @cached_property
    def changes(self) -> ManifestChanges:
        return ManifestChanges(self.entry.plan.manifest or Manifest(), self._manifest or Manifest())

    def trials_of(self, step: Step) -> list[Trial]:
        """Those of the same step, if that had the same trainer."""
        same = self.steps.get(step.name)
        if same is None or same.trainer != step.trainer:
            return []
        if _waits_for_files(step) and same.foreach != step.foreach:
            return []
        return [trial for trial in self.entry.plan.trials if (trial.step or "") == step.name]

    def keys_before(self, step: Step) -> dict[str, str]:
        return _keys_before(self.steps[step.name], self.steps)


@dataclass(frozen=True, slots=True)
class _Candidate:
    trial: Trial
    earlier: _Earlier
    same_inputs: bool  # Whether it had the same outputs of the steps before it.


class _Comparer:
    def __init__(
        self, plan: Plan, history: Sequence[EarlierPlan], latest: Mapping[str, Attempt], vouch: bool
    ) -> None:
        self._plan, self._latest, self._vouch = plan, latest, vouch
        self._earlier = [_Earlier(p, plan.manifest, is_last=p is history[0]) for p in history]
        self._found = Comparison(plan)
        self._steps: dict[str, Step] = {}
        self._outdated: set[str] = set()  # The steps that changed files make run again.

    def run(self) -> Comparison:
        plan, trials = self._plan, []
        proposed = {step.name: step for step in plan.steps}
        for step in _steps_of(plan):
            own = [trial for trial in plan.trials if (trial.step or "") == step.name]
            before = _keys_before(step, self._steps)
            if before != _keys_before(step, proposed):
                own = [replace(trial, id=content_id([trial.id, before])) for trial in own]
            trials += self._settle(step, own, before)
        steps = tuple(self._steps[step.name] for step in plan.steps)
        self._found.plan = replace(plan, trials=trials, steps=steps)
        if self._found.kept:
            self._found.elsewhere = self._earlier[0].changes.of_some
        return self._found

    def _settle(self, step: Step, own: list[Trial], before: Mapping[str, str]) -> list[Trial]:
        def key_for(trial: Trial, labels: Collection[str]) -> Hashable:
            return work_of(trial, labels), passes_seed(step.trainer, trial.params)

        candidates: dict[Hashable, list[_Candidate]] = defaultdict(list)
        for earlier in self._earlier:
            if trials := earlier.trials_of(step):
                same_inputs = earlier.keys_before(step) == before
                labels = (*step.labels, *earlier.steps[step.name].labels)
                for trial in trials:
                    candidate = _Candidate(trial, earlier, same_inputs)
                    candidates[key_for(trial, labels)].append(candidate)

        def id_for(trial: Trial) -> str:
            return self._choose(step, trial, candidates.get(key_for(trial, step.labels), []))

        own = [t if (chosen := id_for(t)) == t.id else replace(t, id=chosen) for t in own]
        step = replace(step, key=step_key(step, own))
        if _waits_for_files(step):
            (stand_in,) = own
            seen = (each.trial for group in candidates.values() for each in group)
            files = sorted({str(trial.params["file"]) for trial in seen if trial.part})
            ids = {}
            for file in files:
                params = {**stand_in.params, "file": file}
                ids[file] = id_for(replace(stand_in, id=expanded_id(stand_in, file), params=params))
            step = replace(step, ids=ids, key=self._expanded_key(step, stand_in, ids, before))
        self._steps[step.name] = step
        return own

    def _expanded_key(
        self, step: Step, stand_in: Trial, ids: Mapping[str, str], before: Mapping[str, str]
    ) -> str:
        """The key that the step had when it was expanded into exactly these trials, if it was."""
        chosen = set(ids.values())
        for earlier in self._earlier:
            trials = {trial.id for trial in earlier.trials_of(step) if trial.part}
            if trials and trials <= chosen and earlier.keys_before(step) == before:
                return earlier.steps[step.name].key
        others = {file: id_ for file, id_ in ids.items() if id_ != expanded_id(stand_in, file)}
        return content_id([step.key, others]) if others else step.key

    def _choose(self, step: Step, trial: Trial, candidates: Sequence[_Candidate]) -> str:
        valid = [each for each in candidates if self._is_as_it_was(each)]
        alike = [each for each in valid if each.same_inputs]
        holding = [each for each in alike if not each.earlier.changes.between(each.trial, trial)]
        is_begun = any(each.earlier.is_last for each in holding)
        for each in holding:
            if ending := self._ending(each):
                if ending in FINISHED and each.earlier.is_last and trial.data is None:
                    self._found.kept.add(each.trial.id)
                if not is_begun and any(other.earlier.is_last for other in alike):
                    self._found.returned.add(each.trial.id)
                return each.trial.id
        # A flow retries failures by itself, and a sweep in it has to stay whole for later steps.
        keepable = (*FINISHED, "failed") if trial.step else FINISHED
        vouched = next((each for each in alike if self._ending(each) in keepable), None)
        if self._vouch and vouched:
            return vouched.trial.id
        if not (self._vouch or is_begun):
            follows = not self._outdated.isdisjoint(step.after)
            if self._note(trial, valid if follows else alike) or follows:
                self._outdated.add(step.name)
        if holding:
            return holding[0].trial.id
        # The proposed id may be that of a trial which has since been run with other files.
        name, taken = trial.id, {each.trial.id for each in candidates}
        while name in taken and name in self._latest:
            name = content_id(name)
        return name

    def _note(self, trial: Trial, outdated: Sequence[_Candidate]) -> bool:
        finished = (each for each in outdated if self._ending(each) in FINISHED)
        waiting = (each for each in outdated if each.earlier.is_last and not self._ending(each))
        if first := next(finished, None) or next(waiting, None):
            group = self._found.stale if self._ending(first) else self._found.unfinished
            group.add(first.trial.id)
            self._found.changes |= first.earlier.changes.between(first.trial, trial)
        return first is not None

    def _is_as_it_was(self, candidate: _Candidate) -> bool:
        """Whether the trial's latest attempt is still the one that the earlier plan recorded."""
        attempt = self._latest.get(candidate.trial.id)
        return candidate.earlier.entry.numbers.get(candidate.trial.id) == (
            attempt.number if attempt else None
        )

    def _ending(self, candidate: _Candidate) -> str | None:
        attempt = self._latest.get(candidate.trial.id)
        return attempt.ending if attempt and attempt.ending != "lost" else None


def _steps_of(plan: Plan) -> Sequence[Step]:
    """A sweep is one step without a name."""
    return plan.steps or [Step("", "", plan.trainer, labels=plan.labels)]


def _keys_before(step: Step, steps: Mapping[str, Step]) -> dict[str, str]:
    return {name: steps[name].key for name in step.after}


def _waits_for_files(step: Step) -> bool:
    """Whether it is a `foreach` over the files of another step."""
    return any((step.foreach or "").startswith(f"{{{name}}}/") for name in step.after)
