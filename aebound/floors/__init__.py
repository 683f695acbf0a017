"""Errors that no autoencoder goes below: from samples, from an entropy or a noise, and during training.

Each kind of floor is computed in the module of its name: `proved`, `certified` and `estimated`.
`noise` gives the proved floors of a stated noise, unless `noise_checks` finds that the rows refute it.
`sample_floors` gathers them for some rows, and `scaled` chooses those rows once a scaling is fitted.
`policy` says what a floor may rule out and what refutes it, and `monitor` watches a training run:
`watch` compares its errors with a floor, and `trend` finds a lasting rise of the validation error.
`entropy` estimates an entropy, which no floor uses by default.
"""
