"""The recall of the search's codes, checked through faiss on queries that the search never saw."""

import time
from pathlib import Path

import numpy as np

from aebound import find_latent_size
from experiments.common import make_parser, write_json, write_table

_QUERIES = 1000
_SHOWN = (16, 32, 64, 128)


def neighbours(index, queries, metric):
    import faiss

    index, queries = (np.array(each, np.float32, order="C") for each in (index, queries))
    if metric == "cosine":
        faiss.normalize_L2(index)
        faiss.normalize_L2(queries)
    flat = (faiss.IndexFlatL2 if metric == "l2" else faiss.IndexFlatIP)(index.shape[1])
    flat.add(index)
    return flat.search(queries, 10)[1]


def recaller(index, queries, metric):
    """A function from an encoder to its recall."""
    true = neighbours(index, queries, metric)
    return lambda encode: float(
        (neighbours(encode(index), encode(queries), metric)[:, :, None] == true[:, None]).any(axis=2).mean()
    )


def best_projection(rows, size, recall):
    """The better of scikit-learn's PCA and uncentred SVD, fitted on all the rows."""
    from sklearn.decomposition import PCA, TruncatedSVD

    projections = (PCA(size, svd_solver="covariance_eigh"), TruncatedSVD(size, algorithm="arpack"))
    return max(recall(each.fit(rows).transform) for each in projections)


def main(arguments=None):
    parser = make_parser("search", __doc__)
    parser.add_argument("embeddings", type=Path, help="an .npy file, with its rows in random order")
    parser.add_argument("--rows", type=int, default=5000, help="how many to size and to search")
    parser.add_argument("--metric", choices=["cosine", "dot", "l2"], default="cosine")
    options = parser.parse_args(arguments)
    every, metric = np.load(options.embeddings), options.metric
    if metric == "cosine":
        every /= np.linalg.norm(every, axis=1, keepdims=True)
    rows, others, queries = np.split(every, [options.rows, len(every) - _QUERIES])

    start = time.perf_counter()
    report = find_latent_size(rows, recall=0.9, metric=metric, effort=0.05 if options.quick else 1)
    seconds = time.perf_counter() - start
    print(f"{report.sentence}\nIt took {seconds:.0f} s.")

    indexes = {"": rows} | ({"other rows: ": others[: len(rows)]} if len(others) >= len(rows) else {})
    sizes = {row.latent_dim: row for row in report.sizes}
    shown = sorted({*_SHOWN, report.best_latent_dim} & sizes.keys())
    table = {"reported": [sizes[size].recall for size in shown]}
    for name, index in indexes.items():
        recall = recaller(index, queries, metric)
        table[f"{name}codes"] = [recall(report.model_at(size).transform) for size in shown]
        table[f"{name}PCA or SVD"] = [best_projection(rows, size, recall) for size in shown]
    stem = options.out / f"{options.embeddings.stem}-{metric}-{len(rows)}"
    lines = [[name, *(f"{value:.3f}" for value in values)] for name, values in table.items()]
    write_table(stem.with_suffix(".md"), ["size", *shown], lines)
    write_json(stem.with_suffix(".json"), {"seconds": seconds, "shown": shown, **table, **report.to_dict()})


if __name__ == "__main__":
    main()
