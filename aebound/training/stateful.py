"""A user's network as a loss sees it during a step: with dropout on, and its batch statistics recorded."""

from dataclasses import dataclass, field
from typing import Any

import jax
from jax.extend.core import get_opaque_trace_state

from aebound.methods import Net
from aebound.models.custom.modules import Modules


@dataclass(frozen=True, kw_only=True)
class StatefulNet(Net):
    """Each side's first batch sets its statistics.

    A single row, and a call under a transformation of the loss's own, such as `jax.vmap` or `jax.vjp`, are in
    evaluation mode. There a row must not depend on the others, and no statistics could be taken out.
    """

    modules: Modules
    key: jax.Array
    _trace: Any = field(default_factory=get_opaque_trace_state)
    _calls: list[tuple[str, Any]] = field(default_factory=list)

    def encode(self, x: jax.Array, key: jax.Array | None = None) -> Any:
        return self._applied("encoder", x)

    def decode(self, z: jax.Array) -> Any:
        return self._applied("decoder", z)

    def state_after(self, x: jax.Array) -> dict[str, Any]:
        """The collections other than `params`. The batch `x` serves a side that the loss did not reach."""
        if len(dict(self._calls)) < 2:
            self.decode(self.encode(x))
        first = dict(reversed(self._calls))
        collections = {name: sides for name, sides in self.modules.shapes.items() if name != "params"}
        return {name: {side: first[side][name] for side in sides} for name, sides in collections.items()}

    def _applied(self, side: str, x: jax.Array) -> jax.Array:
        if x.ndim == 1 or get_opaque_trace_state() != self._trace:
            return self.modules.evaluated(side, self.variables, x)
        key = jax.random.fold_in(self.key, len(self._calls))
        output, state = self.modules.trained(side, self.variables, x, key)
        self._calls.append((side, state))
        return output
