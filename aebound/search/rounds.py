"""The rounds of a search: floors rule sizes out, the others are measured, and errors may refute a floor."""

from typing import NamedTuple

from aebound.floors.policy import ruling_out
from aebound.floors.results import Floor
from aebound.floors.sample_floors import SampleFloors
from aebound.report.findings import SizeResult
from aebound.search.evidence import custom_rows, removed_rows, tested, trained_rows
from aebound.search.goals.error import ErrorGoal
from aebound.search.ladder import Progress
from aebound.search.points import Tested
from aebound.search.runs import LadderRun


class Measured(NamedTuple):
    """`left` are the sizes that no floor ruled out. `noise_forbids` is as in `SizeFindings`."""

    models: dict[int, Tested]
    rows: list[SizeResult]
    left: list[int]
    notes: list[str]
    noise_forbids: int | None


def measure(run: LadderRun, floors: SampleFloors, progress: Progress) -> Measured:
    curve, sizes, lipschitz = run.curve, run.sizes, run.lipschitz
    goal, folds = curve.goal, curve.folds
    aimed = goal if type(goal) is ErrorGoal else None
    pca_errors = folds.pca_on_test.mean(axis=1)
    removed: dict[int, Floor] = {}
    if aimed and lipschitz is not None and (run.proved or run.costly):
        progress("Ruling out sizes by their floors", 0.0)
        ruling = (ruling_out(each, aimed.lenient) for each in floors.floors(sizes, lipschitz))
        removed = {floor.latent_dim: floor for floor in ruling if floor}
    forbidden = None
    if aimed and floors.noise is not None:
        forbidden = floors.noise.forbids(max(aimed.lenient, aimed.limit_on_test))
    while True:
        left = [size for size in sizes if size not in removed]
        run.fill([size for size in left if size > (forbidden or 0) or not run.costly] or left[-1:])
        progress("Testing each size, and computing the floors", 0.0)
        models = {size: tested(curve.points[size], folds) for size in sorted(curve.points)}
        make_rows = trained_rows if run.proved else custom_rows
        trained, notes, withdrawn = make_rows(curve, models, floors, pca_errors, lipschitz)
        if not any(floor.kind in withdrawn for floor in removed.values()):
            break
        # A floor that was refuted rules nothing out, so its sizes are tried after all.
        removed = {size: floor for size, floor in removed.items() if floor.kind not in withdrawn}
    if aimed and forbidden is not None:
        # Where the floor is tight, lucky rows may pass a size just under it.
        passing = (size for size, each in models.items() if each.errors.mean() <= aimed.limit_on_test)
        forbidden = min([forbidden, *(size - 1 for size in (curve.answer, *passing) if size)])
    rows = sorted([*removed_rows(removed, pca_errors), *trained], key=lambda row: row.latent_dim)
    return Measured(models, rows, left, notes, None if "proved" in withdrawn else forbidden)
