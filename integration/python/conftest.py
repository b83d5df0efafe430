import pytest
from Inputs import layers


@pytest.fixture(autouse=True, scope="session")
def empty_cache(tmp_path_factory):
    """Everything is compiled afresh, and the user's cache is left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENZYME_MLIR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return layers.Probe(tmp_path_factory.mktemp("probe"))


@pytest.fixture(scope="module")
def function(probe):
    return probe.load(layers.CUBES)
