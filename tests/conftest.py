from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are read from a folder `shared` beside the checkout, which is absent")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def own_prefect_history(tmp_path_factory):
    """Keep every test's flow runs out of the developer's history, and off any server that they have configured."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.delenv("PREFECT_API_URL", raising=False)
        yield
