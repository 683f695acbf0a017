"""What 60,000 rows cost a geometric method: its peak memory, and the error of its landmark geodesics."""

import resource

from aebound import Autoencoder, read_data
from aebound.data.synthetic import swiss_roll
from experiments.common import make_parser, peak_bytes, write_json


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("geometry", __doc__)
    parser.add_argument("--data", help="anything that aebound reads; by default a Swiss roll of 60,000 rows")
    parser.add_argument("--method", default="blae")
    parser.add_argument("--latent", type=int, default=2)
    options = parser.parse_args(arguments)

    rows = read_data(options.data) if options.data else swiss_roll(6000 if options.quick else 60_000).values
    # Memory peaks within the first epoch.
    fitted = Autoencoder(options.latent, options.method, "shared", epochs=1).fit(rows)
    peak = peak_bytes(resource.getrusage(resource.RUSAGE_SELF)) / 1e9
    print(f"peak memory {peak:.2f} GB", *fitted.notes_, sep="\n")
    write_json(options.out / f"large-{options.method}.json", {"peak_gb": peak, "notes": fitted.notes_})


if __name__ == "__main__":
    main()
