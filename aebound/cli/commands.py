"""The five commands. Each checks its arguments and `--out`, reads its data, and only then loads JAX."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from aebound.cli import options as o
from aebound.cli import parsing
from aebound.cli.options import option, reads_data
from aebound.errors import InputError

if TYPE_CHECKING:
    from aebound.data import Dataset, ReadOptions


def _as_flag(help_option: Any) -> Any:
    help_option.metavar = o.FLAG
    return help_option


class _Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_flag(super().get_help_option(ctx))


class _Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_flag(super().get_help_option(ctx))


app = typer.Typer(
    cls=_Group,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("aebound", version("aebound"))
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", metavar=o.FLAG, callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """How small can an autoencoder's bottleneck be? To see, run: aebound size digits --keep 90%"""


@app.command(cls=_Command)
@reads_data
def size(
    data: o.Data = "digits",
    *,
    keep: o.Keep = None,
    max_error: o.MaxError = None,
    latent: o.Sizes = None,
    answer_only: Annotated[
        bool, option(o.TARGET, o.FLAG, "Stop at the answer, without the rest of the curve.", "--answer-only")
    ] = False,
    out: o.OutFolder = None,
    force: o.Force = False,
    json: o.Json = False,
    network: o.Network = "dense",
    effort: o.Effort = 1.0,
    lipschitz: o.EnforcedLipschitz = None,
    entropy: o.Entropy = None,
    assume: o.Assume = None,
    test: o.Test = None,
    scale: o.Scale = None,
    split: o.Split = "auto",
    keep_outliers: o.KeepOutliers = False,
    seed: o.Seed = 0,
    coordinator: o.Coordinator = None,
    hosts: o.Hosts = None,
    host: o.Host = None,
    reading: ReadOptions,
) -> None:
    """Find the smallest latent size that meets a target.

    The target is to keep 95% of the variance, unless you give another.

    --out writes the report, a plot and every measured size's model.
    """
    from aebound.cli import console, destinations, views

    _check_agreement(keep=keep, max_error=max_error, entropy=entropy, scale=scale)
    folder = destinations.Results.checked(None if host else out, destinations.WITH_MODEL, force)
    _join(coordinator, hosts, host)
    with console.progress() as progress:
        dataset, held_out = _read(data, test, reading, progress)
        from aebound.search.size import find_latent_size

        report = find_latent_size(
            dataset,
            keep,
            max_error=max_error,
            latent_dims=latent,
            lipschitz=lipschitz,
            entropy=entropy,
            assume=assume,
            test=held_out,
            scale=scale,
            network=network,
            effort=effort,
            answer_only=answer_only,
            split=split,
            keep_outliers=keep_outliers,
            seed=seed,
            progress=progress,
            checkpoints=None if folder is None else folder.checkpoints,
        )
    if host:
        return
    with views.showing(views.size_view(data, report), report, json) as closing:
        if folder is not None:
            models = report if report.best_latent_dim else None
            closing.append(folder.write(report.to_dict(), {"sizes": report.plot()}, models, "the models"))


@app.command(cls=_Command)
@reads_data
def floor(
    data: Annotated[
        str | None, typer.Argument(metavar="DATA", help=f"{o.DATA_HELP} By default, digits.")
    ] = None,
    *,
    lipschitz: Annotated[
        float | None,
        option(o.TARGET, "K", "The decoder's Lipschitz constant on the unit box.", parser=parsing.positive),
    ] = None,
    keep: o.Keep = None,
    max_error: o.MaxError = None,
    latent: o.Sizes = None,
    out: o.OutFolder = None,
    force: o.Force = False,
    json: o.Json = False,
    dim: Annotated[
        int | None,
        option(
            o.FLOORS, "D", "With --entropy, in place of DATA: the number of features.", parser=parsing.count
        ),
    ] = None,
    entropy: o.Entropy = None,
    assume: o.Assume = None,
    test: o.Test = None,
    scale: o.Scale = None,
    split: o.Split = "auto",
    keep_outliers: o.KeepOutliers = False,
    seed: o.Seed = 0,
    reading: ReadOptions,
) -> None:
    """Show the error that no autoencoder goes below, without training.

    --lipschitz gives each size's floor. --keep or --max-error gives the least K that could reach that target.
    """
    from aebound.cli import console, destinations, views

    _check_agreement(keep=keep, max_error=max_error, entropy=entropy, scale=scale)
    if lipschitz is None and keep is None and max_error is None:
        raise InputError(
            "Give --lipschitz for the floors at that K, or --keep or --max-error for the least K."
        )
    folder = destinations.Results.checked(out, destinations.FLOORS, force)
    if dim is not None:
        for name, given in {"DATA": data, "--keep": keep, "--assume": assume, "--test": test}.items():
            if given is not None:
                raise InputError(f"--dim stands in for the data, so it cannot go with {name}.")
        if entropy is None:
            raise InputError("--dim needs --entropy, in nats. Without an entropy, give DATA.")
        from aebound.jobs.floors import floors_for_entropy

        report = floors_for_entropy(dim, entropy, latent, lipschitz, max_error=max_error)
    else:
        if data is None and entropy is not None:
            raise InputError("--entropy needs the DATA that it describes, or --dim.")
        data = "digits" if data is None else data
        with console.progress() as progress:
            dataset, held_out = _read(data, test, reading, progress)
            from aebound.jobs.floors import find_floors

            report = find_floors(
                dataset,
                latent,
                lipschitz,
                keep=keep,
                max_error=max_error,
                entropy=entropy,
                assume=assume,
                test=held_out,
                scale=scale,
                split=split,
                keep_outliers=keep_outliers,
                seed=seed,
                progress=progress,
            )
    with views.showing(views.floor_view(data, report), report, json) as closing:
        if folder is not None:
            closing.append(folder.write(report.to_dict(), {"floors": report.plot()}))


@app.command(cls=_Command)
@reads_data
def train(
    data: o.Data,
    *,
    latent: Annotated[int, option(o.TRAINING, "L", "The latent size.", parser=parsing.count)],
    method: Annotated[
        str, option(o.TRAINING, "NAME", f"{', '.join(parsing.method_names())}.", parser=parsing.method_name)
    ] = "vanilla",
    assignments: Annotated[
        list[str] | None,
        option(o.TRAINING, "NAME=VALUE", "One of the method's options. Repeat for more.", "--option"),
    ] = None,
    network: o.Network = "dense",
    effort: o.Effort = 1.0,
    epochs: Annotated[
        int | None,
        option(o.TRAINING, "N", "The most epochs. By default it suits the data.", parser=parsing.count),
    ] = None,
    lipschitz: o.EnforcedLipschitz = None,
    out: o.OutFolder = None,
    color: Annotated[
        str | None, option(o.OUTPUT, "COLUMN", "Colour the latent picture by this column.")
    ] = None,
    force: o.Force = False,
    json: o.Json = False,
    entropy: o.Entropy = None,
    assume: o.Assume = None,
    test: o.Test = None,
    scale: o.Scale = None,
    split: o.Split = "auto",
    keep_outliers: o.KeepOutliers = False,
    seed: o.Seed = 0,
    coordinator: o.Coordinator = None,
    hosts: o.Hosts = None,
    host: o.Host = None,
    reading: ReadOptions,
) -> None:
    """Train an autoencoder of one latent size.

    --out writes the model, the report, the learning curve, the latent space and any images' reconstructions.
    """
    from aebound.cli import console, destinations, views

    _check_agreement(entropy=entropy, scale=scale)
    method_options = parsing.method_options(assignments or ())
    if color is not None and out is None:
        raise InputError("--color is for the picture that --out writes. Give --out too.")
    folder = destinations.Results.checked(None if host else out, destinations.WITH_MODEL, force)
    _join(coordinator, hosts, host)
    with console.progress() as progress:
        dataset, held_out = _read(data, test, reading, progress)
        from aebound.jobs.train import train_autoencoder
        from aebound.methods import available_methods

        parsing.check_option_types(available_methods()[method], method_options)
        report = train_autoencoder(
            dataset,
            latent,
            method=method,
            method_options=method_options or None,
            lipschitz=lipschitz,
            entropy=entropy,
            assume=assume,
            test=held_out,
            scale=scale,
            network=network,
            effort=effort,
            epochs=epochs,
            split=split,
            keep_outliers=keep_outliers,
            color=color,
            seed=seed,
            progress=progress,
            checkpoints=None if folder is None else folder.checkpoints,
        )
    if host:
        return
    with views.showing(views.training_view(data, report), report, json) as closing:
        if folder is None:
            closing.append("The model was not saved. To keep it, give --out DIR.")
        else:
            closing.append(folder.write(report.to_dict(), report.plots(), report.model))


@app.command(cls=_Command)
@reads_data
def encode(
    model: o.ModelFolder,
    data: o.Data,
    *,
    out: o.OutFile,
    latent: Annotated[
        int | None,
        option(
            o.OUTPUT, "L", "Another saved size, or an ordered model's first L units.", parser=parsing.count
        ),
    ] = None,
    errors: Annotated[
        bool, option(o.OUTPUT, o.FLAG, "Add each row's error, as row_error.", "--errors")
    ] = False,
    force: o.Force = False,
    json: o.Json = False,
    reading: ReadOptions,
) -> None:
    """Turn rows into codes, with a saved model.

    The rows keep their order, and the columns that the model does not use are copied beside the codes.
    """
    from aebound.cli import destinations, views

    out = destinations.check_file(out, data, force)
    if errors and out.suffix.lower() == ".npy":
        raise InputError("--errors adds a named column, which .npy cannot hold. Write .csv or .parquet.")
    from aebound.jobs.codes import encode_file

    views.show_written(encode_file(model, data, out, reading, width=latent, errors=errors), json)


@app.command(cls=_Command)
@reads_data
def decode(
    model: o.ModelFolder,
    codes: Annotated[str, typer.Argument(metavar="CODES", help="A file of codes, as encode writes them.")],
    *,
    out: o.OutFile,
    force: o.Force = False,
    json: o.Json = False,
    reading: ReadOptions,
) -> None:
    """Turn codes back into rows, in the data's own units and columns."""
    from aebound.cli import destinations, views

    out = destinations.check_file(out, codes, force)
    from aebound.jobs.codes import decode_file

    views.show_written(decode_file(model, codes, out, reading), json)


def _check_agreement(
    *, entropy: float | None, scale: str | None, keep: float | None = None, max_error: float | None = None
) -> None:
    if keep is not None and max_error is not None:
        raise InputError("Give --keep or --max-error, not both.")
    if entropy is not None and scale not in (None, "none"):
        raise InputError(
            f"--entropy describes the data as it is given, so it cannot go with --scale {scale}."
        )


def _join(coordinator: str | None, hosts: int | None, host: int | None) -> None:
    if coordinator is None and hosts is None and host is None:
        return
    if coordinator is None or hosts is None or host is None:
        raise InputError("--coordinator, --hosts and --host go together. Give all three, or none.")
    from aebound.training import join_hosts

    join_hosts(coordinator, hosts, host)


def _read(data: str, test: str | None, reading: ReadOptions, progress: Any) -> tuple[Dataset, Dataset | None]:
    from aebound.data import read_data
    from aebound.data.schema import Schema

    progress(f"Reading {data}", 0)
    dataset = read_data(data, reading, stream=True)
    held_out = None if test is None else Schema.of(dataset).read_held_out(test)
    return dataset, held_out
