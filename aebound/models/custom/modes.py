"""Training and evaluation mode, however a module spells the flag."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import flax.linen as nn

# Each flag's value in training.
FLAGS = {
    "train": True,
    "training": True,
    "is_training": True,
    "deterministic": False,
    "use_running_average": False,
}


@contextmanager
def in_mode(module: nn.Module, *, training: bool) -> Iterator[nn.Module]:
    """A copy of the module, to apply within this context.

    In evaluation every layer's flag is forced. In training, a flag that an outer layer sets is left alone.
    """
    fields: dict[str, Any] = {flag: FLAGS[flag] == training for flag in FLAGS if _has_field(module, flag)}
    with nn.intercept_methods(partial(_with_flags, training)):
        yield module.clone(**fields)


def _has_field(module: nn.Module, flag: str) -> bool:
    return flag in vars(module) and isinstance(vars(module)[flag], bool | None)


def _with_flags(training: bool, call: Callable[..., Any], args: tuple, kwargs: dict, context: Any) -> Any:
    # Modules are frozen, but this one is a copy that lasts for one `apply`.
    module, set_field = context.module, partial(object.__setattr__, context.module)
    if context.method_name != "__call__":
        return call(*args, **kwargs)
    if isinstance(module, nn.BatchNorm):
        # Running averages describe earlier weights. The loop averages over batches at the present ones.
        set_field("momentum", 0.0)
    names = list(inspect.signature(module.__call__).parameters)
    given = dict(zip(names, args, strict=False)) | kwargs
    for flag, in_training in FLAGS.items():
        value = in_training == training
        if given.get(flag) is not None:
            if not training and flag in kwargs:
                kwargs = kwargs | {flag: value}
            elif not training:
                args = (*args[: names.index(flag)], value, *args[names.index(flag) + 1 :])
        elif _has_field(module, flag):
            if not training or getattr(module, flag) is None:
                set_field(flag, value)
        elif flag in names[len(args) :]:
            kwargs = kwargs | {flag: value}
    return call(*args, **kwargs)
