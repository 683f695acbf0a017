"""Train autoencoders on real data, and set their held-out errors beside the floors for their K.

Each network's result is kept in the output folder, so an interrupted run resumes.
"""

from functools import partial

import numpy as np

from aebound import Autoencoder, SampleFloors
from experiments.common import kept_json, make_parser, write_table
from experiments.floors.catalogue import add_data_options, real_entries

# A latent size, and the K that training enforces, if any.
_NETWORKS = {
    "digits": [(1, None), (2, None), (2, 3.0)],
    "MNIST": [(2, 3.0), (2, 10.0), (1, None), (2, None), (5, None), (1, 100.0), (2, 30.0), (5, 10.0)],
}
_EFFORT = {"digits": 1.0, "MNIST": 0.25}


def train(rows: np.ndarray, test: np.ndarray, latent_dim: int, limit: float | None, effort: float) -> dict:
    model = Autoencoder(latent_dim, scale="none", lipschitz=limit, effort=effort).fit(rows)
    return {"lipschitz": float(model.lipschitz_), "error": float(np.mean(model.row_errors(test)))}


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("floor-trained", __doc__)
    add_data_options(parser)
    options = parser.parse_args(arguments)
    folder = options.out / "quick" if options.quick else options.out

    lines = []
    for entry in real_entries(options.data, options.fashion):
        if entry.name not in _NETWORKS:
            continue
        rows = entry.build()
        test, training = np.split(rows, [len(rows) // 10])
        sample = SampleFloors(rows, assume="neighbour")
        effort = 0.05 if options.quick else _EFFORT[entry.name]
        for latent_dim, limit in _NETWORKS[entry.name][: 1 if options.quick else None]:
            path = folder / entry.name / f"{latent_dim}-{limit or 'free'}.json"
            trained = kept_json(path, partial(train, training, test, latent_dim, limit, effort))
            lipschitz, error = trained["lipschitz"], trained["error"]
            (floors,) = sample.floors(latent_dim, lipschitz)
            shown = (
                f"{each.value:.3g} ({each.value / error:.0%})"
                for each in (floors.certified, floors.estimated)
            )
            lines.append(
                [entry.name, latent_dim, limit or "none", f"{lipschitz:.3g}", f"{error:.3g}", *shown]
            )
    headings = ["data", "l", "limit on K", "bound on K", "error", "certified floor", "`neighbour` estimate"]
    write_table(folder / "table.md", headings, lines)


if __name__ == "__main__":
    main()
