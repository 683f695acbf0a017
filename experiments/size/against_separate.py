"""The test error of each size on the curve, divided by that of `aebound train` for that size alone."""

from aebound import find_latent_size, train_autoencoder
from experiments.common import make_parser, write_json
from experiments.size.cases import add_case_options, chosen_cases


def compare(data, keep, effort, most):
    report = find_latent_size(data, keep, effort=effort)
    # At the data's rank both errors are rounding.
    rows = [row for row in report.sizes if row.pca_error > 1e-9 * report.total_variance][:most]
    return {
        row.latent_dim: {
            "curve": row.error,
            "alone": train_autoencoder(data, row.latent_dim, effort=effort).error,
        }
        for row in rows
    }


def main(arguments=None):
    parser = add_case_options(make_parser("size", __doc__))
    options = parser.parse_args(arguments)
    for name, data, keep in chosen_cases(parser, options):
        errors = compare(data, keep, *((0.02, 1) if options.quick else (1, None)))
        ratios = (f"{size}: {pair['curve'] / pair['alone']:.2f}" for size, pair in errors.items())
        print(name, ", ".join(ratios), flush=True)
        write_json(options.out / f"separate-{name}.json", errors)


if __name__ == "__main__":
    main()
