"""The compose file and the Helm chart. No container runs; a real server is given their flags."""

import json
import re
import subprocess

import grpc
import pointserve
import pytest
import yaml
from support import DEPLOY, ROOT, run, serving, tool

CHART = DEPLOY / "helm/pointserve"
EVERYTHING = """
access: {secret: credentials}
config: |
  lanes = 3
models: {persistentVolumeClaim: {claimName: models}}
maps: {persistentVolumeClaim: {claimName: maps}}
autoscaling: {enabled: true}
podMonitor: {enabled: true, labels: {release: prometheus}}
resources: {limits: {memory: 8Gi}}
"""


def lanes_if_secure(flags, mounts, secrets):
    """Starts a server as a container would, but on the CPU and loopback, and tries its access."""
    assert "--device=cuda" in flags
    mounts = {**mounts, "cuda": "cpu"}
    flags = [re.sub(r"0\.0\.0\.0:\d+", "127.0.0.1:0", flag) for flag in flags]
    for theirs, ours in mounts.items():
        flags = [flag.replace(f"={theirs}", f"={ours}") for flag in flags]

    def status(address, **credentials):
        access = pointserve.Access(ca=secrets / "tls.crt", **credentials)
        with pointserve.Client(address, access=access, shared_memory=False) as client:
            return client.status()

    with serving(*flags) as (_, ready):
        with pytest.raises(pointserve.Error) as error:
            status(ready["listen"][0])
        assert error.value.code == grpc.StatusCode.UNAUTHENTICATED
        return status(ready["listen"][0], token_file=secrets / "tokens").lanes


@pytest.fixture(scope="module")
def compose():
    return json.loads(
        run("docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format=json")
    )


def test_compose_publishes_only_on_loopback(compose):
    ports = [port for service in compose["services"].values() for port in service["ports"]]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_make_secrets_makes_what_compose_needs_and_overwrites_nothing(compose, secrets):
    assert {file.name for file in secrets.iterdir()} == set(compose["secrets"])
    assert secrets.stat().st_mode & 0o777 == 0o700
    names = run("openssl", "x509", "-noout", "-ext", "subjectAltName", "-in", secrets / "tls.crt")
    assert "DNS:robot.test, IP Address:192.0.2.1" in names

    tokens = (secrets / "tokens").read_text()
    assert subprocess.run([DEPLOY / "make-secrets.sh", secrets], check=False).returncode != 0
    assert (secrets / "tokens").read_text() == tokens


@pytest.mark.parametrize("file", ["Dockerfile", "Dockerfile.jetson"])
def test_images_ask_for_the_gpu(file):
    lines = (DEPLOY / "container" / file).read_text().splitlines()
    assert 'ENTRYPOINT ["pointserve-server", "--device", "cuda"]' in lines


def test_composes_server_needs_tls_and_a_token(compose, secrets, tmp_path):
    flags = ["--device=cuda", *compose["services"]["pointserve"]["command"]]
    mounts = {"/run/secrets": secrets, "/models": tmp_path, "/maps": tmp_path}
    assert lanes_if_secure(flags, mounts, secrets) > 0


def render(values):
    run("helm", "lint", "--strict", CHART, "--values=-", input=values)
    objects = yaml.safe_load_all(run("helm", "template", "a", CHART, "--values=-", input=values))
    return {each["kind"]: each for each in objects}


def test_the_chart_refuses_to_install_without_a_choice_of_access():
    done = subprocess.run([tool("helm"), "template", CHART], capture_output=True, check=False)
    assert done.returncode != 0
    assert b"access.secret" in done.stderr


def test_the_charts_version_is_the_projects():
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert f"project(pointserve VERSION {version} " in (ROOT / "CMakeLists.txt").read_text()


def test_a_replica_has_a_gpu_probes_and_a_disruption_budget():
    objects = render("access: {insecure: true}")
    deployment = objects["Deployment"]["spec"]
    (server,) = deployment["template"]["spec"]["containers"]
    assert deployment["replicas"] == 2
    assert server["resources"]["limits"] == {"nvidia.com/gpu": 1}
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert f"--health=0.0.0.0:{server[probe]['grpc']['port']}" in server["args"]
    assert objects["PodDisruptionBudget"]["spec"]["selector"] == deployment["selector"]


def test_the_autoscaler_owns_the_number_of_replicas_and_reads_the_adapters_metric():
    objects = render(EVERYTHING)
    assert "replicas" not in objects["Deployment"]["spec"]
    (metric,) = objects["HorizontalPodAutoscaler"]["spec"]["metrics"]
    adapter = yaml.safe_load((DEPLOY / "helm/prometheus-adapter.yaml").read_text())
    assert metric["pods"]["metric"]["name"] == adapter["rules"]["custom"][0]["name"]["as"]


def test_the_charts_server_needs_tls_and_a_token_and_reads_its_config(secrets, tmp_path):
    objects = render(EVERYTHING)
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    volumes = {volume["name"]: tmp_path / volume["name"] for volume in pod["volumes"]}
    for folder in volumes.values():
        folder.mkdir()
    volumes["access"] = secrets
    for name, text in objects["ConfigMap"]["data"].items():
        (volumes["config"] / name).write_text(text)

    (server,) = pod["containers"]
    mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in server["volumeMounts"]}
    assert lanes_if_secure(server["args"], mounts, secrets) == 3
