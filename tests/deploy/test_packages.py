"""`cmake --install` and the Debian packages, each used from a folder outside the checkout."""

import json
import os
import re
import shutil

import pytest
from support import BUILD, ROOT, SMALL_SERVER, run, serving, tool

# Two points share a voxel of 1 m, and one is alone.
SCAN = """FIELDS x y z
SIZE 4 4 4
TYPE F F F
WIDTH 3
HEIGHT 1
POINTS 3
DATA ascii
0.25 0.5 0.5
0.75 0.5 0.5
5.5 0.5 0.5
"""


def dpkg(root, *arguments):
    """dpkg on a system that has only our packages, in the folder `root`."""
    force = "--force-depends,script-chrootless,not-root,bad-path,confold"
    return run("dpkg", f"--root={root}", f"--log={root}/dpkg.log", force, *arguments)


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    if shutil.which("dpkg-shlibdeps") is None or "conda" in run("ldd", tool("pointserve")):
        pytest.skip("skipped: a .deb needs dpkg-dev, and a build with the system's libraries")
    if os.geteuid() != 0:
        pytest.skip("skipped: only root can make the package's user")
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return sorted(folder.glob("*.deb"))


@pytest.fixture(scope="module")
def system(debs, tmp_path_factory):
    root = tmp_path_factory.mktemp("system")
    dpkg(root, "--install", *debs)
    return root


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(params=["installed", "system"])
def prefix(request):
    return (
        request.getfixturevalue(request.param) / {"system": "usr", "installed": ""}[request.param]
    )


def test_the_programs_filter_a_scan(prefix, tmp_path):
    (tmp_path / "scan.pcd").write_text(SCAN)
    job = ["--local", "--json", "filter", "scan.pcd", "-o", "out.pcd", "voxel-grid", "--leaf=1"]
    assert json.loads(run(prefix / "bin/pointserve", *job, cwd=tmp_path, env={}))["points"] == 2
    assert {"LICENSE", "NOTICE"} <= {file.name for file in prefix.glob("share/doc/pointserve/*")}


def test_a_users_project_builds_with_the_library_and_calls_the_server(prefix, tmp_path):
    source = shutil.copytree(ROOT / "tests/deploy/consumer", tmp_path / "source")
    shutil.copy(ROOT / "client/examples/sensor.cpp", source)
    run("cmake", "-S", source, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)

    flags = [*SMALL_SERVER, "--listen=127.0.0.1:0", "--metrics=off"]
    with serving(*flags, program=prefix / "bin/pointserve-server") as (_, ready):
        assert re.search(
            r"sweep 9: [1-9]\d* points", run(tmp_path / "consumer", ready["listen"][0])
        )


def test_the_dependencies_exist_and_leave_out_cuda(debs):
    run("apt-get", "install", "--simulate", *debs)
    depends = run("dpkg-deb", "--field", debs[-1], "Depends")
    assert "libgrpc++" in depends
    assert "cuda" not in depends


def test_the_package_makes_its_user_and_keeps_a_changed_config(debs, tmp_path):
    dpkg(tmp_path, "--install", debs[-1])
    assert re.search("^pointserve:.*nologin$", (tmp_path / "etc/passwd").read_text(), re.MULTILINE)
    config = tmp_path / "etc/pointserve/pointserve.toml"
    config.write_text("lanes = 1\n")
    dpkg(tmp_path, "--install", debs[-1])
    dpkg(tmp_path, "--remove", "pointserve")
    assert config.read_text() == "lanes = 1\n"
    dpkg(tmp_path, "--purge", "pointserve")
    assert not config.exists()


def test_an_upgrade_restarts_one_server_at_a_time_until_one_fails(tmp_path):
    (tmp_path / "run/systemd/system").mkdir(parents=True)
    systemctl = """case $1 in
      list-units) printf 'pointserve@%s.service loaded active running\\n' 0 1 2 ;;
      try-restart) echo "$@" && [ "$2" != pointserve@1.service ] ;;
    esac"""
    for name, script in (("systemctl", systemctl), ("systemd-sysusers", "")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    env = {"DPKG_ROOT": tmp_path, "PATH": f"{tmp_path}:{os.defpath}"}
    calls = run("sh", ROOT / "deploy/debian/postinst", "configure", env=env).splitlines()
    assert calls == ["try-restart pointserve@0.service", "try-restart pointserve@1.service"]


def test_the_server_takes_the_shipped_config(installed, tmp_path):
    text = (installed / "share/pointserve/pointserve.toml").read_text()
    text = re.sub(r"/(run|var/lib)/pointserve(/models|/maps)?", str(tmp_path), text)
    (tmp_path / "config.toml").write_text(re.sub(r"(127\.0\.0\.1):\d+", r"\1:0", text))
    with serving("--device=cpu", f"--config={tmp_path / 'config.toml'}"):
        status = run("pointserve", f"--server=unix:{tmp_path}/socket", "--json", "status")
    assert json.loads(status)["device"] == "cpu"


@pytest.mark.parametrize("unit", ["pointserve.service", "pointserve@1.service"])
def test_systemd_accepts_the_unit_and_finds_it_well_confined(system, unit):
    # The unit's dependencies.
    shutil.copy("/lib/systemd/system/sysinit.target", system / "usr/lib/systemd/system")
    run("systemd-analyze", f"--root={system}", "--recursive-errors=no", "verify", unit)
    run("systemd-analyze", f"--root={system}", "--offline=true", "--threshold=25", "security", unit)
