import pytest

pytest.register_assert_rewrite("support")

from support import DEPLOY, run


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy") / "secrets"
    run(DEPLOY / "make-secrets.sh", folder, "robot.test", "192.0.2.1")
    return folder
