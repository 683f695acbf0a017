"""How often the answer of `aebound size` with one seed falls outside the plausible range of another."""

from itertools import permutations

from aebound import find_latent_size
from experiments.common import make_parser, write_json
from experiments.size.cases import add_case_options, chosen_cases


def count_outside(answers):
    """Among all ordered pairs of runs."""
    return sum(
        not own["range"][0] <= other["size"] <= own["range"][1] for own, other in permutations(answers, 2)
    )


def main(arguments=None):
    parser = add_case_options(make_parser("size", __doc__))
    parser.add_argument("--seeds", type=int, default=6)
    options = parser.parse_args(arguments)
    for name, data, keep in chosen_cases(parser, options):
        answers = []
        for seed in range(options.seeds):
            report = find_latent_size(
                data, keep, seed=seed, effort=0.02 if options.quick else 1, answer_only=True
            )
            answers.append({"size": report.latent_dim, "range": report.latent_dim_range})
        outside, pairs = count_outside(answers), len(answers) * (len(answers) - 1)
        found = ", ".join(f"{each['size']} {each['range']}" for each in answers)
        print(f"{name}: {outside} of {pairs} outside; {found}", flush=True)
        write_json(options.out / f"seeds-{name}.json", {"outside": outside, "answers": answers})


if __name__ == "__main__":
    main()
