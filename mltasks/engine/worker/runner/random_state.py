"""Random generators across a fork: seeded ones must repeat in each trial, and others must not."""

import contextlib
import functools
import gc
import random
import sys
import weakref
from collections.abc import Iterator
from typing import Any

_GLOBAL: random.Random = vars(random)["_inst"]


class RandomState:
    """Python's own, and the global ones of NumPy and PyTorch."""

    def __init__(self) -> None:
        self._unseeded = weakref.WeakSet([_GLOBAL])
        self._state: tuple[Any, ...] = ()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Python's do not remember whether they were given a seed."""
        seed, set_state = random.Random.seed, random.Random.setstate

        def noting_seed(generator: random.Random, a: Any = None, *args: Any, **kw: Any) -> None:
            (self._unseeded.add if a is None else self._unseeded.discard)(generator)
            seed(generator, a, *args, **kw)

        def noting_state(generator: random.Random, state: Any) -> None:
            self._unseeded.discard(generator)
            set_state(generator, state)

        with contextlib.ExitStack() as stack:
            for name, noting in (("seed", noting_seed), ("setstate", noting_state)):
                stack.enter_context(replaced(random.Random, name, noting))
                stack.enter_context(replaced(random, name, functools.partial(noting, _GLOBAL)))
            yield
        self._state = _GLOBAL.getstate()

    def set_up(self) -> None:
        """In a forked child, where Python has just seeded its global generator anew."""
        _GLOBAL.setstate(self._state)
        for generator in list(self._unseeded):
            generator.seed()
        numpy = sys.modules.get("numpy.random")
        if numpy and _is_unseeded(numpy.mtrand._rand._bit_generator):
            numpy.seed()
        torch = sys.modules.get("torch")
        if torch and torch.initial_seed() >= 2**32:  # The system's seeds are wider than people's.
            torch.default_generator.seed()


def has_unseeded_numpy_generator() -> bool:
    """Beside its global one."""
    if not (numpy := sys.modules.get("numpy.random")):
        return False
    kinds, shared = set(numpy.BitGenerator.__subclasses__()), numpy.mtrand._rand._bit_generator
    return any(
        type(each) in kinds and each is not shared and _is_unseeded(each)
        for each in gc.get_objects()
    )


@contextlib.contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if getattr(owner, name) is value:
            setattr(owner, name, original)


def _is_unseeded(bit_generator: Any) -> bool:
    """NumPy takes 128 bits from the system where it is given no seed."""
    entropy = getattr(bit_generator._seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy >= 2**64
