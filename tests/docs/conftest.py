import pytest

from aebound.training.fit import FitOptions
from tests.docs.pages import MOST_EFFORT


@pytest.fixture(scope="module", autouse=True)
def short_training():
    """A cap and not a factor, which would apply again whenever the options are copied."""
    check = FitOptions.__post_init__

    def capped(options):
        check(options)
        object.__setattr__(options, "effort", min(options.effort, MOST_EFFORT.get()))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FitOptions, "__post_init__", capped)
        yield


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    # The pages' addresses are made up, so no example may dial one.
    monkeypatch.setattr("aebound.training.join_hosts", lambda *_, **__: pytest.fail("It would join hosts."))
