"""The latent sizes that a ladder passes through. They depend on nothing but the data's width."""

_FIRST_TOP = 64
_GROWTH = 8


def ladder_top(size: int) -> int:
    """The top of the ladder that serves `size`, on data that is wide enough: 64, 512, 4096 and so on."""
    top = _FIRST_TOP
    while top < size:
        top *= _GROWTH
    return top


def rungs(size: int, widest: int) -> list[int]:
    """The rungs of the ladder that serves `size`, from the top down: two to each halving."""
    top = ladder_top(size)
    below = 0 if top == _FIRST_TOP else top // _GROWTH
    every = {min(widest, round(2 ** (half / 2))) for half in range(2 * top.bit_length() - 1)}
    return sorted((rung for rung in every if rung > below), reverse=True)


def path_to(size: int, widest: int) -> list[int]:
    """The sizes that one network is trained at, in turn, to end at `size`."""
    return [*(rung for rung in rungs(size, widest) if rung > size), size]
