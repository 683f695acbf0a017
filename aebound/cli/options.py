"""The options that several commands share, each declared once."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from aebound.cli import parsing

TARGET, TRAINING, FLOORS, OUTPUT = "Target", "Training", "Floors", "Output"
HOSTS = "Several hosts"
ROWS, COLUMNS, TEXT = (
    "Scaling and splitting",
    "Columns and missing values",
    "Text files (worked out if not given)",
)

# In place of "<bool>", which would suggest that a flag takes a value.
FLAG = " "
DATA_HELP = (
    "A file (CSV, Parquet, .npy, .npz, IDX), a folder of images, tfds:NAME, or a built-in name such as "
    "digits, uniform or swiss-roll."
)


def option(panel: str, metavar: str, text: str, *names: str, **settings: Any) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **settings)


Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
ModelFolder = Annotated[Path, Argument(metavar="DIR", help="The --out folder of size or train.")]

Keep = Annotated[
    float | None,
    option(TARGET, "SHARE", "The share of the variance to keep, such as 95%.", parser=parsing.share),
]
MaxError = Annotated[
    float | None,
    option(TARGET, "E", "A squared error, summed over features, in scaled units.", parser=parsing.positive),
]
Sizes = Annotated[
    Any, option(TARGET, "SIZES", "The latent sizes to consider, such as 1-64 or 1,2,4.", parser=parsing.sizes)
]

Network = Annotated[
    Literal["dense", "conv", "sigmoid", "pca"],
    option(TRAINING, "NAME", "dense, conv (for images), sigmoid (the paper's) or pca."),
]
Effort = Annotated[
    float, option(TRAINING, "X", "Trades time for quality: 2 trains twice as long.", parser=parsing.positive)
]
EnforcedLipschitz = Annotated[
    float | None,
    option(
        TRAINING, "K", "Hold the decoder to this Lipschitz constant on the unit box.", parser=parsing.positive
    ),
]
Entropy = Annotated[
    float | None,
    option(
        FLOORS,
        "H",
        "The known entropy of a row in nats, for a proved floor. Implies --scale none.",
        parser=parsing.finite,
    ),
]
Assume = Annotated[
    Literal["gaussian", "local-gaussian", "neighbour"] | None,
    option(
        FLOORS, "MODEL", "Also estimate floors, which can be false: gaussian, local-gaussian or neighbour."
    ),
]

Test = Annotated[
    str | None, option(ROWS, "FILE", "Report on these rows, and set none of DATA aside for that.")
]
Scale = Annotated[
    Literal["auto", "shared", "standard", "grouped", "minmax", "robust", "none"] | None,
    option(ROWS, "KIND", "auto (the default), shared (one unit), standard, grouped, minmax, robust or none."),
]
Split = Annotated[
    Literal["auto", "random", "blocks", "last"],
    option(ROWS, "HOW", "random, blocks or last; auto follows the identifiers and the order of the rows."),
]
KeepOutliers = Annotated[
    bool, option(ROWS, FLAG, "Go on even if one value or row dominates.", "--keep-outliers")
]
Seed = Annotated[
    int,
    option(
        ROWS, "N", "Decides the validation rows and the training, but not the test rows.", parser=parsing.seed
    ),
]

Coordinator = Annotated[
    str | None, option(HOSTS, "ADDRESS:PORT", "Where host 0 listens. Give the same on every host.")
]
Hosts = Annotated[int | None, option(HOSTS, "N", "How many hosts run this command.", parser=parsing.count)]
Host = Annotated[
    int | None, option(HOSTS, "I", "This host's number, from 0. Host 0 prints and writes.", "--host")
]

OutFolder = Annotated[
    Path | None, option(OUTPUT, "DIR", "Write the results here. Without it, nothing is written.")
]
OutFile = Annotated[Path, option(OUTPUT, "FILE", "The file to write: .csv, .tsv, .parquet or .npy.")]
Force = Annotated[bool, option(OUTPUT, FLAG, "Replace earlier results at --out.", "--force")]
Json = Annotated[bool, option(OUTPUT, FLAG, "Print one JSON object.", "--json")]

# One for each field of `ReadOptions`.
READING = {
    "drop": Annotated[
        list[str] | None,
        option(COLUMNS, "COLUMNS", "Leave these out: names, or positions from 0 such as 0,5-9."),
    ],
    "columns": Annotated[list[str] | None, option(COLUMNS, "COLUMNS", "Use only these.", "--columns")],
    "group": Annotated[
        str | None, option(COLUMNS, "COLUMN", "Rows that share its value stay on one side of the split.")
    ],
    "transpose": Annotated[
        bool | None,
        option(COLUMNS, FLAG, "Whether each column is one observation.", "--transpose/--no-transpose"),
    ],
    "key": Annotated[str | None, option(COLUMNS, "NAME", "The array of an .npz file, or a TFDS feature.")],
    "missing": Annotated[
        Literal["error", "drop", "mean"] | None,
        option(COLUMNS, "HOW", "For an empty cell: error, drop (its row) or mean."),
    ],
    "missing_value": Annotated[
        list[str] | None, option(COLUMNS, "VALUE", "A number or word that means missing, such as -9999.")
    ],
    "separator": Annotated[
        str | None, option(TEXT, "MARK", "One character, or comma, semicolon, tab, space or pipe.")
    ],
    "decimal": Annotated[str | None, option(TEXT, "MARK", "point or comma.")],
    "header": Annotated[
        str | None, option(TEXT, "yes|no|N", "Whether the first row holds names, or the header's rows.")
    ],
    "skip_rows": Annotated[int | None, option(TEXT, "N", "How many lines stand above the table.")],
    "encoding": Annotated[str | None, option(TEXT, "NAME", "If it is not UTF-8: cp1252, utf-16 and so on.")],
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, in place of its `reading` parameter, which receives them as one."""

    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        from aebound.data import ReadOptions

        command(reading=ReadOptions(**{name: arguments.pop(name) for name in READING}), **arguments)

    own = [
        parameter
        for parameter in inspect.signature(command, annotation_format=Format.FORWARDREF).parameters.values()
        if parameter.name != "reading"
    ]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in READING.items()
    ]
    with_reading.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    with_reading.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    return with_reading
