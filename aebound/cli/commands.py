"""The six commands. Each checks its arguments and `--out`, reads its data, and only then loads JAX."""

from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import aebound
from aebound import jobs
from aebound.cli import console, conversions, destinations, parsing
from aebound.cli import options as o
from aebound.cli.options import option
from aebound.errors import InputError
from aebound.methods import method_names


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
        print("aebound", version("aebound"))
        raise typer.Exit


@app.callback()
def overview(
    show_version: Annotated[
        bool, typer.Option("--version", metavar=o.FLAG, callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """How small can an autoencoder's bottleneck be? To see, run: aebound size digits --keep 90%"""


@app.command(cls=_Command)
@o.with_groups
def size(
    data: o.Data = "digits",
    *,
    keep: o.Keep = None,
    max_error: o.MaxError = None,
    recall: o.Recall = None,
    metric: o.Metric = None,
    predict: o.Predict = None,
    latent: o.Sizes = None,
    answer_only: Annotated[
        bool, option(o.TARGET, o.FLAG, "Stop at the answer, without the rest of the curve.", "--answer-only")
    ] = False,
    out: o.OutFolder = None,
    force: o.Force = False,
    json: o.Json = False,
    fitting: o.Group,
    rows: o.Group,
    cluster: o.Group,
    reading: o.Group,
) -> None:
    """Find the smallest latent size that meets a target.

    The target is to keep 95% of the variance, unless you give another.

    --keep signal asks for the size beyond which more units only copy noise.

    --recall sizes embeddings for a vector index, and --predict sizes the input of a classifier.

    --out writes the report, a plot and every measured size's model.
    """
    asked: o.Group = {"max_error": max_error, "recall": recall, "metric": metric, "predict": predict}
    target = jobs.Target.of(keep, **asked)
    target.check_options(latent_dims=latent, **fitting, **rows)
    if predict is not None:
        reading["drop"] = [*(reading["drop"] or ()), predict]
    jobs.check_entropy_units(rows["entropy"], rows["scale"])
    folder = destinations.Results.checked(None if cluster["host"] else out, destinations.WITH_MODEL, force)
    _join(**cluster)
    with console.progress() as progress:
        with jobs.dropping_for_predict(predict):
            dataset = _read(data, rows, reading, progress, stream=target.kind != "recall")
        report = aebound.find_latent_size(
            dataset,
            keep,
            **asked,
            latent_dims=latent,
            answer_only=answer_only,
            progress=progress,
            checkpoints=folder.checkpoints if folder else None,
            **fitting,
            **rows,
        )
    if cluster["host"]:
        return
    with console.showing(report, data, json) as closing:
        if folder is not None:
            save = report.save if report.best_latent_dim else None
            closing.append(
                folder.write(report.to_dict(), lambda: {"sizes": report.plot()}, save, "the models")
            )


@app.command(cls=_Command)
@o.with_groups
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
    rows: o.Group,
    reading: o.Group,
) -> None:
    """Show the error that no autoencoder goes below, without training.

    --lipschitz gives each size's floor. --keep or --max-error gives the least K that could reach that target.

    --noise gives floors that need no K.
    """
    entropy = rows["entropy"]
    jobs.floor_target(lipschitz, keep, max_error, rows["noise"])
    jobs.check_entropy_units(entropy, rows["scale"])
    folder = destinations.Results.checked(out, destinations.FLOORS, force)
    if dim is not None:
        for name, given in {
            "DATA": data,
            "--keep": keep,
            "--assume": rows["assume"],
            "--noise": rows["noise"],
            "--test": rows["test"],
        }.items():
            if given is not None:
                raise InputError(f"--dim stands in for the data, so it cannot go with {name}.")
        if entropy is None:
            raise InputError("--dim needs --entropy, in nats. Without an entropy, give DATA.")

        report = jobs.floors_for_entropy(dim, entropy, latent, lipschitz, max_error=max_error)
    else:
        if data is None and entropy is not None:
            raise InputError("--entropy needs the DATA that it describes, or --dim.")
        data = "digits" if data is None else data
        with console.progress() as progress:
            dataset = _read(data, rows, reading, progress)
            report = jobs.find_floors(
                dataset, latent, lipschitz, keep=keep, max_error=max_error, progress=progress, **rows
            )
    with console.showing(report, data, json) as closing:
        if folder is not None:
            closing.append(folder.write(report.to_dict(), lambda: {"floors": report.plot()}))


@app.command(cls=_Command)
@o.with_groups
def train(
    data: o.Data,
    *,
    latent: Annotated[int, option(o.TRAINING, "L", "The latent size.", parser=parsing.count)],
    method: Annotated[
        str, option(o.TRAINING, "NAME", f"{', '.join(method_names())}.", parser=parsing.method_name)
    ] = "vanilla",
    assignments: Annotated[
        list[str] | None,
        option(o.TRAINING, "NAME=VALUE", "One of the method's options. Repeat for more.", "--option"),
    ] = None,
    epochs: Annotated[
        int | None,
        option(o.TRAINING, "N", "The most epochs. By default it suits the data.", parser=parsing.count),
    ] = None,
    calibration_folds: Annotated[
        int | None,
        option(o.TRAINING, "N", "Train N more models, for a threshold on few rows.", parser=parsing.count),
    ] = None,
    out: o.OutFolder = None,
    color: Annotated[
        str | None, option(o.OUTPUT, "COLUMN", "Colour the latent picture by this column.")
    ] = None,
    force: o.Force = False,
    json: o.Json = False,
    fitting: o.Group,
    rows: o.Group,
    cluster: o.Group,
    reading: o.Group,
) -> None:
    """Train an autoencoder of one latent size.

    --out writes the model, the report, the learning curve, the latent space and any images' reconstructions.
    """
    jobs.check_entropy_units(rows["entropy"], rows["scale"])
    method_options = parsing.method_options(assignments or ())
    if color is not None and out is None:
        raise InputError("--color is for the picture that --out writes. Give --out too.")
    folder = destinations.Results.checked(None if cluster["host"] else out, destinations.WITH_MODEL, force)
    _join(**cluster)
    with console.progress() as progress:
        dataset = _read(data, rows, reading, progress)
        report = jobs.train_autoencoder(
            dataset,
            latent,
            method=method,
            method_options=method_options or None,
            epochs=epochs,
            calibration_folds=calibration_folds,
            color=color,
            progress=progress,
            checkpoints=folder.checkpoints if folder else None,
            **fitting,
            **rows,
        )
    if cluster["host"]:
        return
    with console.showing(report, data, json) as closing:
        if folder is None:
            closing.append("The model was not saved. To keep it, give --out DIR.")
        else:
            closing.append(folder.write(report.to_dict(), report.plots, report.save))


for command in (conversions.encode, conversions.decode, conversions.export):
    app.command(cls=_Command)(command)


def _join(coordinator: str | None, hosts: int | None, host: int | None) -> None:
    if coordinator is None and hosts is None and host is None:
        return
    if coordinator is None or hosts is None or host is None:
        raise InputError("--coordinator, --hosts and --host go together. Give all three, or none.")
    aebound.training.join_hosts(coordinator, hosts, host)


def _read(
    data: str, rows: o.Group, reading: o.Group, progress: Any, stream: bool = True
) -> aebound.data.Dataset:
    """Any test rows replace their path in `rows`, so that a bad file stops the run early."""
    progress(f"Reading {data}", 0)
    dataset = aebound.read_data(data, aebound.ReadOptions(**reading), stream=stream)
    if rows["test"] is not None:
        rows["test"] = aebound.data.Schema.of(dataset).read_held_out(rows["test"])
    return dataset
