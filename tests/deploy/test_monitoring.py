"""The alert rules, the dashboard and the autoscaler's query, on a real Prometheus."""

import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pointserve
import pytest
import yaml
from pointserve import steps
from support import DEPLOY, ROOT, SMALL_SERVER, free_port, run, running, serving, wait_for

RULES = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())


def keep_busy(address, access, stop):
    scan = np.random.default_rng(0).uniform(0, 3, (500, 4)).astype(np.float32)
    with pointserve.Client(address, access=access) as client:
        while not stop.wait(0.05):
            client.filter(scan, steps.voxel_grid(leaf=0.2))
            client.infer("second", scan[:50] - [0, 0, 3, 0])
            with pytest.raises(pointserve.Error):
                client.filter(scan, steps.pass_through("colour", min=0))


def configure(folder, target):
    """The shipped configuration, for our server, and with labels as in Kubernetes."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    labels = {"namespace": "robots", "pod": "pointserve-0"}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target], "labels": labels}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    return [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={folder / 'data'}"]


@pytest.fixture(scope="module")
def api(tmp_path_factory, secrets):
    """Calls the API of a Prometheus that scrapes a server under load."""
    folder, address, stop = (
        tmp_path_factory.mktemp("prometheus"),
        f"127.0.0.1:{free_port()}",
        Event(),
    )
    opener = build_opener(ProxyHandler({}))

    def call(path, **query):
        with opener.open(f"http://{address}/api/v1/{path}?{urlencode(query)}") as reply:
            return json.load(reply)["data"]

    def has_seen_load():
        assert not work.done(), work.result()
        try:
            return call("query", query="rate(pointserve_stage_seconds_count[1m]) > 0")["result"]
        except OSError:
            return False

    run("pointserve", "model", "new", "second-kitti", folder / "models/second", "--random-weights")
    flags = ["--listen=127.0.0.1:0", "--metrics=127.0.0.1:0", f"--models={folder / 'models'}"]
    flags += [f"--tls-cert={secrets / 'tls.crt'}", f"--tls-key={secrets / 'tls.key'}"]
    access = pointserve.Access(ca=secrets / "tls.crt")
    listen = f"--web.listen-address={address}"
    with (
        serving(*SMALL_SERVER, *flags) as (_, ready),
        running("prometheus", listen, *configure(folder, ready["metrics"])),
        ThreadPoolExecutor() as pool,
    ):
        work = pool.submit(keep_busy, ready["listen"][0], access, stop)
        try:
            wait_for(has_seen_load)
            yield call
        finally:
            stop.set()
    work.result()


def wait_for_numbers(api, query):
    """The query's values. NaN, as from a ratio of two rates that are zero, is no data."""

    def numbers():
        values = [float(series["value"][1]) for series in api("query", query=query)["result"]]
        return [value for value in values if math.isfinite(value)]

    return wait_for(numbers)


@pytest.mark.parametrize(
    "panel", [p for p in DASHBOARD["panels"] if p["type"] != "row"], ids=lambda p: p["title"]
)
def test_every_query_of_the_dashboard_has_data(api, panel):
    assert panel["targets"]
    for target in panel["targets"]:
        query = target["expr"].replace("$__rate_interval", "5m")
        assert min(wait_for_numbers(api, re.sub(r"\$(instance|operation)", ".+", query))) >= 0


def test_the_dashboards_menus_have_entries(api):
    entries = {}
    for menu in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", menu["query"]).groups()
        entries[menu["name"]] = api(f"label/{label}/values", **{"match[]": series})
    assert len(entries["instance"]) == 1
    assert {"filter", "infer"} <= set(entries["operation"])


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_what_every_alert_compares_has_data(api, rule):
    quantity = re.fullmatch(r"(.+)\s(?:<|>|==) [\d.]+", rule["expr"], re.DOTALL)[1]
    assert min(wait_for_numbers(api, quantity)) >= 0


def test_prometheus_sees_that_the_server_has_no_gpu(api):
    wait_for(
        lambda: "PointserveOnCpu" in {a["labels"]["alertname"] for a in api("alerts")["alerts"]}
    )


def test_the_autoscalers_query_gives_one_time_for_each_pod(api):
    (rule,) = yaml.safe_load((DEPLOY / "helm/prometheus-adapter.yaml").read_text())["rules"][
        "custom"
    ]
    (series, *_) = api("series", **{"match[]": rule["seriesQuery"]})
    fields = {"Series": series["__name__"], "GroupBy": "pod", "LabelMatchers": 'namespace="robots"'}
    query = re.sub(r"<<\.(\w+)>>", lambda field: fields[field[1]], rule["metricsQuery"])
    (seconds,) = wait_for_numbers(api, query)
    assert seconds >= 0


def test_the_rules_pass_their_cases():
    assert "SUCCESS" in run("promtool", "test", "rules", DEPLOY / "prometheus/rules_test.yml")


@pytest.mark.parametrize(
    "page", [ROOT / "docs/operations.md", DEPLOY / "prometheus/rules_test.yml"]
)
def test_every_alert_is_explained_and_has_a_case(page):
    assert set(re.findall(r"Pointserve[A-Z]\w+", page.read_text())) == {r["alert"] for r in RULES}
