"""The built-in trainer's columns, under their canonical, classic and other usual names."""

import re

from mltasks.antenna.data.options import DAYS
from mltasks.antenna.settings import ACTIVATIONS, LOSSES, MODELS, OPTIMIZERS
from mltasks.planning import controls
from mltasks.sheets.grid import kinds
from mltasks.sheets.grid.cells import Parameter
from mltasks.sheets.grid.notation import CellError
from rayrig_common.messages import key_of, nearest, quoted

# The classic sheet's Model column. An odd number starts the embedding from word2vec.
MODEL_NUMBERS = {
    2 * index + offset: (model, offset == 1)
    for index, model in enumerate(("lstm", "cnn", "rnn", "gru"))
    for offset in (1, 2)
}
_LOSS_ALIASES = {
    "crossentropy": "categorical_crossentropy",
    "sparsecategoricalcrossentropy": "categorical_crossentropy",
    "mse": "mean_squared_error",
    "mae": "mean_absolute_error",
    "kld": "kl_divergence",
    "kullbackleiblerdivergence": "kl_divergence",
}


def _share(name: str, below: float = 1) -> Parameter:
    return kinds.number(name, f"at least 0 and below {below}", lambda value: 0 <= value < below)


_OTHER_NAMES = {
    Parameter("name", lambda item, _: item, single=True): "probe label",
    kinds.text("dataset"): "ds data trace data_file",
    kinds.text("cell"): "cell_column",
    kinds.text("user"): "user_column",
    kinds.text("time"): "time_column",
    Parameter("separator", lambda item, _: item, single=True): "delimiter",
    kinds.optional_text("features"): "feature_columns",
    kinds.optional_text("split"): "split_column",
    kinds.choice("days", DAYS, {str(code): days for code, days in enumerate(DAYS, 1)}): (
        "type_of_day day_type"
    ),
    kinds.switch("changes_only"): "",
    kinds.choice("model", MODELS, {str(n): n for n in MODEL_NUMBERS} | {"simplernn": "rnn"}): (
        "architecture model_type"
    ),
    kinds.switch("word2vec"): "w2v",
    kinds.switch("copy"): "",
    kinds.count("n_steps", most=10_000): "steps window window_size time_steps seq_len",
    kinds.count("epochs"): "epoch n_epochs num_epochs max_epochs",
    kinds.count("batch_size"): "bs batch minibatch minibatch_size",
    kinds.count("embed_dim", most=16_384): "embedding embedding_dim embedding_size emb_dim",
    kinds.count("units", most=16_384): "m_layers neurons",
    kinds.count("layers", most=32): "n_layers num_layers",
    kinds.count("hidden", most=16_384): "hidden_size hidden_units hidden_dim",
    _share("dropout"): "dropout_rate",
    kinds.choice("activation", ACTIVATIONS, {}): "activation_function",
    kinds.choice("loss", LOSSES, _LOSS_ALIASES): "loss_function",
    kinds.choice("optimizer", list(OPTIMIZERS), {}): "optimiser opt optim",
    kinds.number("lr", "a number above 0", lambda value: value > 0): "learning_rate learn_rate",
    _share("beta1"): "momentum β1",
    _share("beta2"): "β2",
    kinds.count("patience", least=0): "pacience early_stopping",
    controls.SEED: "random_seed",
    _share("test_share", below=0.25): "",
}
_SPELLINGS = {
    name: parameter
    for parameter, others in _OTHER_NAMES.items()
    for name in (parameter.name, *others.split())
}
_BY_KEY = {key_of(name): parameter for name, parameter in _SPELLINGS.items()}

NAMES = tuple(parameter.name for parameter in _OTHER_NAMES)

_TRIMMINGS = re.compile(r"(?i)^(n|no|nr|nb|num|number|init|initial|base|max)[\W_]+(of\W)?|[(\[].*")
_CLASSIC_NOTES = re.compile(r"(total|diff?erent)?antenn?as|distribute")
# Nobody means these as notes, and the built-in trainer would train the same without them.
_UNSUPPORTED = re.compile(
    r"(weight|lr)?decay|l[12](reg\w*)?|regulari[sz]\w+|eps(ilon)?|rho|nesterov|amsgrad|kernel\w*"
    r"|filters|clip\w*|bidirectional|recurrent\w+|warmup\w*|(lr)?schedule\w*|batchnorm\w*"
    r"|labelsmoothing|heads|shuffle|val(idation)?split|cpu|gpu|ram"
)


def parameter_named(header: str) -> Parameter | None:
    # "Learning rate (Adam)" is a rate, but "Time (s)" is an old result and not a dataset's column.
    bare = key_of(_TRIMMINGS.sub("", header))
    return _BY_KEY.get(key_of(header)) or (_BY_KEY.get(bare) if bare != "time" else None)


def is_classic_note(header: str) -> bool:
    return _CLASSIC_NOTES.fullmatch(key_of(header)) is not None


def refuse_mistaken(header: str) -> None:
    """Refuse an unknown column that seems meant to change the training."""
    as_note = f'To keep it as a note, name it "{controls.NOTE_MARK} {header}".'
    match = nearest(header, [*_SPELLINGS, *controls.NAMES], likeness=0.8)
    if match and not re.search(r"[(\[]|^(best|val|train|test|final)[ _]", header.lower()):
        meant = _SPELLINGS[match].name if match in _SPELLINGS else match
        raise CellError(f'unknown column {quoted(header)}. Did you mean "{meant}"? {as_note}')
    if _UNSUPPORTED.fullmatch(key_of(header)):
        raise CellError(f"the built-in trainer has no parameter {quoted(header)}. {as_note}")
