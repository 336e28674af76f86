"""Whether a metric's name says that higher or lower is better."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

Direction = Literal["max", "min"]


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
