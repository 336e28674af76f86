import pytest

from mltasks.engine.entries import Row, from_row, to_row
from mltasks.engine.job import Job, Rules
from mltasks.goal import Goal
from mltasks.plan import Plan, Source, Trainer

LOWER = """
    loss val_loss val/loss valLoss valloss logloss lossG wer eval/wer testWER cer fid FIDScore
    fid_score fid50k rmsle valRMSE runtime train_runtime ppl perplexity top5_error brier_score
    latency_ms seconds_per_epoch false_negative_rate FalsePositives neg_log_likelihood
    negative_log_likelihood cross_entropy
"""
HIGHER = """
    accuracy val_acc valacc valAccuracy f1 macroF1 f1_score auc roc_auc bleu eval/bleu4 rougeL score
    val_score top5 mAP mAP@0.5 metrics/mAP50-95(B) mIoU r2 ms_ssim throughput samples_per_second
    tokens/s neg_mean_squared_error test_neg_log_loss neg_brier_score true_negative_rate
    explained_variance log_likelihood
"""
UNSETTLED = "objective energy size x answer lower fidelity risk_score neg_acc neg_loss acc_std 損失"
BOTH = "time_to_accuracy dice_loss errors_per_second survival_time loss_reduction"


@pytest.mark.parametrize(
    ("names", "direction", "assumed"),
    [(LOWER, "min", False), (HIGHER, "max", False), (UNSETTLED, "max", True), (BOTH, "min", True)],
    ids=["lower", "higher", "unsettled", "both"],
)
def test_a_name_gives_its_direction_or_is_known_not_to(names, direction, assumed):
    found = {
        goal.metric: (goal.direction, goal.is_assumed) for goal in map(Goal.parse, names.split())
    }
    assert found == dict.fromkeys(names.split(), (direction, assumed))


def test_only_an_assumed_direction_is_warned_of():
    assert "--metric 'my aim:min' or 'my aim:max'" in Goal.parse("my aim").warning()
    assert [Goal.parse(text).warning() for text in ("wer", "wer:max", "aim:min")] == [None] * 3


def test_a_released_journal_that_maximised_wer_opens_with_a_warning():
    plan = Plan(Source("g.csv", None, 1), Trainer("builtin"), [])
    row = to_row(Job("job", 0, plan, Rules(Goal.parse("wer:max"))))
    assert not from_row(row).rules.goal.is_assumed
    goal = from_row(Row(*row[:3], row.body.replace(',"stated":true', ""))).rules.goal
    assert goal == Goal("wer", "max")
    assert "higher is assumed to be better" in goal.warning()


@pytest.mark.parametrize("value", [10**400, float("nan"), float("-inf"), "0.5", None])
def test_only_a_finite_number_has_a_score(value):
    assert Goal.parse("loss").score({"loss": value}) is None
