"""The compose stack is validated, not started. Its profile is run against the same servers as plain processes."""

import json
import shutil
import subprocess

import pytest
import yaml

from tests.servers.support import lakes, sparks
from tests.servers.support.obtain import from_conda_forge
from tests.servers.support.servers import DOCKER
from tests.support.tutorial import copy_sample

PROFILE = (DOCKER / "profiles.yml").read_text()


def test_the_stack_is_valid_and_has_the_profiles_ports_on_loopback_alone():
    has_plugin = (
        shutil.which("docker") and subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0
    )
    compose = ["docker", "compose"] if has_plugin else [from_conda_forge("docker-compose", "docker-compose")]
    shown = subprocess.run([*compose, "config", "--format", "json"], cwd=DOCKER, capture_output=True, check=True)
    ports = [port for service in json.loads(shown.stdout)["services"].values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert [port["published"] in PROFILE for port in ports] == [True] * 4


@pytest.mark.slow
def test_the_stacks_profile_builds_the_sample(lake_on, nessie, s3, tmp_path_factory):
    lake = lake_on("nessie")
    keys = yaml.safe_load(PROFILE.replace(":19120", f":{nessie.port}").replace(":8333", f":{s3.port}"))
    keys = {**keys["sales"]["outputs"]["docker"], "state": lake.keys["state"], "server_side_parameters": {}}
    keys["catalog"]["properties"]["ref"] = lake.main
    with sparks.spark_server("connect", tmp_path_factory.mktemp("connect"), profile=keys) as server:
        lake.profile(**{**keys, "port": server.port})
        copy_sample(lake)
        lake.dbt("build")
    sales = lakes.StaticTable.from_metadata(lake.pointers()["analytics.sales"], lakes.on_s3(s3)[1])
    assert sales.scan().count() == 500
