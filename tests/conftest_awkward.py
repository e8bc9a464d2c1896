"""A finished run of the studies with awkward grids. A test module names it in `pytest_plugins`."""

import pytest
import yaml
from conftest import shared_run
from conftest_explorer import STUDIES
from sklearn.datasets import load_iris


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    def run(project):
        iris = load_iris(as_frame=True)
        flowers = iris.data.assign(species=iris.target_names[iris.target])
        flowers.to_csv(project.folder / "iris.csv", index=False)
        config = {"lectures": False, "studies": STUDIES, "formats": "png"}
        project.config.write_text(yaml.safe_dump(config, sort_keys=False))
        return project.run()

    return shared_run(tmp_path_factory, "awkward", run)
