"""Errors that no autoencoder goes below: from samples, from an entropy, and during training.

Each kind of floor is computed in the module of its name: `proved`, `certified` and `estimated`.
`sample_floors` gathers them for some rows, and `scaled` chooses those rows once a scaling is fitted.
`policy` says what a floor may rule out and what refutes it, and `monitor` compares training errors with one.
`entropy` estimates an entropy, which no floor uses by default.
"""
