"""Train autoencoders on real data, and set floors against their held-out errors at their certified K.

Each network's result is kept in the output folder, so an interrupted run resumes.
"""

import json

import numpy as np

from aebound.floors.sample_floors import SampleFloors
from experiments.common import make_parser, write_json
from experiments.floors.catalogue import add_data_options, real_entries
from experiments.floors.witnesses import Witness

# A latent size, and the K that training enforces, if any.
_NETWORKS = {
    "digits": [(1, None), (2, None), (2, 3.0)],
    "MNIST": [(2, 3.0), (2, 10.0), (1, None), (2, None), (5, None), (1, 100.0), (2, 30.0), (5, 10.0)],
}
_EFFORT = {"digits": 1.0, "MNIST": 0.25}


def train(rows: np.ndarray, test: np.ndarray, latent_dim: int, limit: float | None, effort: float) -> Witness:
    from aebound import Autoencoder

    model = Autoencoder(latent_dim, scale="none", lipschitz=limit, effort=effort).fit(rows)
    return Witness("trained", latent_dim, float(model.lipschitz_), float(np.mean(model.row_errors(test))))


def main() -> None:
    parser = make_parser("floor-trained", __doc__)
    add_data_options(parser)
    options = parser.parse_args()
    folder = options.out / "quick" if options.quick else options.out

    print("| data | l | K | error | certified | assume neighbour |", "|---" * 6 + "|", sep="\n")
    for entry in real_entries(options.data, options.fashion):
        if entry.name not in _NETWORKS:
            continue
        rows = entry.build()
        test, training = np.split(rows, [len(rows) // 10])
        sample = SampleFloors(rows, assume="neighbour")
        witnesses = []
        for latent_dim, limit in _NETWORKS[entry.name][: 1 if options.quick else None]:
            path = folder / entry.name / f"{latent_dim}-{limit or 'free'}.json"
            if not path.exists():
                effort = 0.05 if options.quick else _EFFORT[entry.name]
                write_json(path, train(training, test, latent_dim, limit, effort)._asdict())
            witnesses.append(Witness(**json.loads(path.read_text(encoding="utf-8"))))
        for decoder, latent_dim, lipschitz, error in witnesses:
            (floors,) = sample.floors(latent_dim, lipschitz)
            shown = [floors.certified, floors.estimated]
            cells = " | ".join(f"{floor.value:.3g} ({floor.value / error:.0%})" for floor in shown)
            print(f"| {entry.name}, {decoder} | {latent_dim} | {lipschitz:.3g} | {error:.3g} | {cells} |")


if __name__ == "__main__":
    main()
