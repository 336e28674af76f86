"""Which metric ranks the combinations, and which way."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from mltasks.plan import Value
from rayrig_common.errors import InputError

_USUAL = ("val_accuracy", "val_acc", "accuracy", "score", "val_loss", "loss", "throughput")
# Columns of the results that may be the second metric, unless the trainer has one of their name.
MEASURED = ("seconds", "cpu_seconds", "peak_memory_mb")

Direction = Literal["max", "min"]


@dataclass(frozen=True)
class Goal:
    """A metric and its direction. The journal stores this type, so a new field needs a default."""

    metric: str
    direction: Direction
    stated: bool = field(default=False, compare=False)  # The user wrote `:max` or `:min`.

    @classmethod
    def parse(cls, text: str, known: Sequence["Goal | None"] = ()) -> "Goal":
        """Read `NAME`, `NAME:max` or `NAME:min`.

        A bare name gives its own direction. If it has none, that of a `known` goal holds.
        """
        name, colon, direction = text.strip().rpartition(":")
        if not colon and direction:
            named = cls._named(direction)
            same = (each for each in known if each and each.stated and each.metric == named.metric)
            return next(same, named) if named.is_assumed else named
        if name and direction.lower() in ("max", "min"):
            return cls(name, "max" if direction.lower() == "max" else "min", stated=True)
        raise InputError(f'--metric "{text}" is not understood. Write NAME, NAME:max or NAME:min.')

    @classmethod
    def guess(cls, metrics: Mapping[str, Value]) -> "Goal | None":
        """The likeliest goal for a trainer that returned these metrics."""
        numbers = [name for name, value in metrics.items() if type(value) in (int, float)]
        others = [name for name in numbers if name != "epoch"]
        candidates = [name for name in _USUAL if name in numbers] or others
        return cls._named(candidates[0]) if candidates else None

    @classmethod
    def _named(cls, metric: str) -> "Goal":
        return cls(metric, direction_of(metric)[0])

    def __str__(self) -> str:
        """As `--metric` takes it."""
        return f"{self.metric}:{self.direction}"

    @property
    def is_assumed(self) -> bool:
        """Whether the direction comes neither from the user nor from the name."""
        return not self.stated and direction_of(self.metric) != (self.direction, True)

    @property
    def way(self) -> str:
        """The direction in words, which stand beside every best."""
        word = "higher" if self.direction == "max" else "lower"
        return f"{word} is {'assumed to be ' if self.is_assumed else ''}better"

    def warning(self, *, in_flow: bool = False) -> str | None:
        """What to tell the user if the direction is assumed."""
        if not self.is_assumed:
            return None
        option = "the step's metric:" if in_flow else "--metric"
        lowest, highest = (shlex.quote(f"{self.metric}:{way}") for way in ("min", "max"))
        return (
            f'No direction was given for "{self.metric}", so {self.way}. If that is wrong, the '
            f"best is the worst. Say which way with {option} {lowest} or {highest}."
        )

    def value(self, metrics: Mapping[str, Value]) -> float | None:
        """None where the metric is missing, text, NaN or infinite."""
        value = metrics.get(self.metric)
        is_finite = isinstance(value, int | float) and abs(value) <= sys.float_info.max
        return float(value or 0) if is_finite else None

    def score(self, metrics: Mapping[str, Value]) -> float | None:
        """The value, with its sign flipped if needed, so that higher is better."""
        value = self.value(metrics)
        return value if value is None or self.direction == "max" else -value


def parse_goals(
    given: str | Sequence[str] | None, known: Sequence[Goal | None] = ()
) -> tuple[Goal | None, Goal | None]:
    """Of `--metric`: the goal that ranks, and the one that is traded off against it."""
    texts = [given] if isinstance(given, str) else list(given or ())
    goals = list(dict.fromkeys(Goal.parse(text, known) for text in texts))
    if len(goals) < 2:
        return next(iter(goals), None), None
    if len(goals) > 2:
        raise InputError(
            f"--metric names {len(goals)} metrics. Give the one to rank by, and at most one to "
            "weigh against it. The report's trade-off chart can show any other."
        )
    first, second = goals
    if first.metric == second.metric:
        raise InputError(f'--metric names "{first.metric}" with both directions. Remove one.')
    if second.metric in MEASURED and not second.stated:
        return first, Goal(second.metric, "min", stated=True)
    if second.is_assumed:
        lowest, highest = (shlex.quote(f"{second.metric}:{way}") for way in ("min", "max"))
        raise InputError(
            f'--metric "{second.metric}" needs a direction as the second metric, since its name '
            f"does not say which way is better. Write {lowest} or {highest}."
        )
    return first, second


def parse_captures(given: str | Sequence[str] | None) -> tuple[tuple[str, str], ...]:
    """Each `NAME=REGEX` of --capture, as a name and a pattern."""
    captures: dict[str, str] = {}
    for text in [given] if isinstance(given, str) else given or ():
        name, _, pattern = text.partition("=")
        try:
            groups = re.compile(pattern).groups
        except (re.error, OverflowError) as error:
            raise InputError(f'--capture "{text}" is no regular expression: {error}.') from None
        if not (name.strip() and groups):
            raise InputError(
                f'--capture "{text}" is not understood. Write NAME=REGEX, with brackets around '
                r"the number: 'bleu=BLEU = (\S+)'."
            )
        if captures.setdefault(name.strip(), pattern) != pattern:
            raise InputError(f'--capture names "{name}" twice. Join the patterns, or rename one.')
    return tuple(captures.items())


def _names(text: str) -> frozenset[str]:
    """Several words are written as one, so that any spelling of them matches."""
    return frozenset(text.split())


_LOWER = _names(
    """
    loss losses error errors err mse rmse nrmse msle rmsle mae medae mape smape mase rmspe sse
    nll negativeloglikelihood negloglikelihood crossentropy xent bce kl kld divergence deviance
    perplexity ppl bpc bpb bpd bitsperdim bitsperbyte brier ece crps aic bic regret
    misclassification wer cer ter der eer fid kid fvd lpips epe hausdorff chamfer daviesbouldin
    fpr fnr falsepositive falsepositives falsenegative falsenegatives
    time runtime walltime seconds minutes hours duration elapsed latency makespan cost
    """
)
_HIGHER = _names(
    """
    accuracy acc precision recall sensitivity specificity f1 f2 fbeta fscore fmeasure
    auc auroc auprc aucpr aupr ap map ndcg mrr hitrate tpr tnr mcc matthews kappa exactmatch
    truepositive truepositives truenegative truenegatives winrate successrate survival
    bleu sacrebleu rouge rougel meteor chrf cider bertscore inceptionscore
    iou miou dice jaccard psnr ssim msssim snr r2 rsquared explainedvariance pearson spearman
    silhouette ari nmi likelihood loglikelihood elbo reward return fitness
    throughput bandwidth speedup efficiency fps qps persecond persec pers
    """
)
# These settle the direction only where they stand alone: `top5_error` is an error.
_HIGHER_ALONE = _names("score top1 top5")
_NEUTRAL = _names(
    "val valid validation test train training eval dev cv mean avg average best final"
)
# These make a metric of another, which may well run the other way.
_DERIVED = _names(
    """
    std stddev stdev var variance gap drop diff delta change gain reduction improvement decrease
    saved inverse inv minus
    """
)
_NEGATED = _names("neg negative")
_KNOWN = _LOWER | _HIGHER | _HIGHER_ALONE | _NEUTRAL | _DERIVED | _NEGATED

_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_LONGEST_NAME = 4  # In pieces, as in `mIoU` or `negative_log_likelihood`.
_RUN_TOGETHER = re.compile(r"(?:val|test|train)(.+)|(.+)(?:val|test|train)|.+(loss|error)")


@lru_cache(maxsize=1024)
def direction_of(metric: str) -> tuple[Direction, bool]:
    """The likelier direction, and whether the name settles it."""
    words = set(_words(metric)) - _NEUTRAL
    lower, higher = bool(words & _LOWER), bool(words & _HIGHER)
    plain = lower != higher and not words & _DERIVED
    if words & _NEGATED:
        # As in scikit-learn's `neg_mean_squared_error`. `neg_loss` may be that of negative samples.
        return "max", plain and lower and words - _NEGATED != {"loss"}
    if words and words <= _HIGHER_ALONE:
        return "max", True
    return "min" if lower else "max", plain


def _words(metric: str) -> Iterator[str]:
    """In lower case. Neighbouring pieces that make a known name are one word."""
    pieces = [piece.lower() for piece in _PIECE.findall(re.sub(r"/(s|sec)$", "_per_s", metric))]
    while pieces:
        length = next((n for n in range(_LONGEST_NAME, 1, -1) if "".join(pieces[:n]) in _KNOWN), 1)
        word, pieces = "".join(pieces[:length]), pieces[length:]
        match = None if word in _KNOWN else _RUN_TOGETHER.fullmatch(word)
        yield next(filter(None, match.groups())) if match else word
