"""A large sparse matrix goes through a model a part at a time, so that it is never dense all at once."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from aebound.data.read.objects.matrix_objects import is_matrix
from aebound.errors import InputError


def by_parts[Method: Callable[..., Any]](join: Callable[[list], Any]) -> Callable[[Method], Method]:
    """For a method of `Autoencoder` that takes rows. `join` makes one result of the parts' results."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def run(self: Any, X: Any, *arguments: Any, **named: Any) -> Any:
            if not is_matrix(X):
                return method(self, X, *arguments, **named)
            results = []
            for part in self.read_parts(X):
                if part.dropped_rows:
                    raise InputError(
                        f"Row {part.dropped_rows[0]} (counted from 0) has a missing value, and every row "
                        "needs a result. Fill it, or pass model.read(x), which leaves such rows out."
                    )
                results.append(method(self, part, *arguments, **named))
            return join(results)

        return cast(Method, run)

    return decorate
