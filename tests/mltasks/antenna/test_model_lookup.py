import pytest

from mltasks.antenna.model_lookup import find_model
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job, Rules
from mltasks.engine.journal import Journal
from mltasks.goal import Goal
from mltasks.plan import Plan, Source, Trainer, Trial
from mltasks.record import Attempt
from rayrig_common.errors import InputError


def test_a_run_folder_means_the_best_seed_of_the_best_mean(tmp_path):
    scores = {"lucky": (2, 0.9), "unlucky": (2, 0.1), "steady": (3, 0.6), "steadier": (3, 0.7)}
    trials = [
        Trial(name, row, {"lr": row}, seed) for seed, (name, (row, _)) in enumerate(scores.items())
    ]
    plan = Plan(Source("grid.csv", None, 1), Trainer("builtin"), trials)
    folder = SweepFolder(tmp_path)
    with Journal(folder, create=True) as journal:
        journal.write(Job("job", 0, plan, Rules(Goal.parse("val_accuracy"))))
        for name, (_, score) in scores.items():
            journal.write(Attempt(name, 1, "a", 0, 1, 0, 1, "done", None, {"val_accuracy": score}))
            folder.trial(name).mkdir(parents=True)
            (folder.trial(name) / "model.keras").touch()
    assert find_model(tmp_path).file.parent.name == "steadier"
    assert find_model(tmp_path, "val_accuracy:min").file.parent.name == "unlucky"
    with pytest.raises(InputError, match="Choose one of: val_accuracy"):
        find_model(tmp_path, "top5")
    with pytest.raises(InputError, match="is one model"):
        find_model(folder.trial("lucky"), "val_accuracy")
