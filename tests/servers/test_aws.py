"""Rights, roles and encryption, on moto."""

import json

import boto3
import pytest

from tests.servers.support.process import LOOPBACK
from tests.servers.support.proxy import Gateway
from tests.support.models import APPENDED, checks, table


def test_on_glue_rights_on_the_projects_database_and_its_source_are_enough(lake_on, glue):
    lake = lake_on("glue")
    lake.outside("create schema a; create schema raw; create table raw.events using iceberg as select 7 as id")
    sources = {"sources": [{"name": "raw", "tables": [{"name": "events"}]}]}
    lake.write({"models/sources.yml": sources, "models/copy.sql": table("select * from {{ source('raw', 'events') }}")})

    def denies(request):
        is_source = request.headers["x-amz-target"].endswith(".GetTable") and request.json["Name"] == "events"
        return request.json.get("DatabaseName", request.json.get("Name")) != "a" and not is_source

    with Gateway(glue.port) as gateway:
        gateway.denies, catalog = denies, lake.keys["catalog"]
        lake.profile(catalog={**catalog, "properties": {**catalog["properties"], "glue.endpoint": gateway.url}})
        lake.dbt("build")
        entry = lake.catalog().glue.get_table(DatabaseName="a", Name="copy")["Table"]
        entry["StorageDescriptor"]["AdditionalLocations"] = ["s3://lake/more"]
        kept = {key: entry[key] for key in ("Name", "Parameters", "StorageDescriptor", "TableType")}
        lake.catalog().glue.update_table(DatabaseName="a", TableInput=kept)
        lake.dbt("build")

    entry = lake.catalog().glue.get_table(DatabaseName="a", Name="copy")["Table"]
    assert (lake.ids("a.copy"), entry["StorageDescriptor"]["AdditionalLocations"]) == ([7], ["s3://lake/more"])
    assert any(map(denies, gateway.requests))


@pytest.mark.slow
def test_a_role_and_server_side_encryption_reach_both_dbt_and_spark(lake_on, glue):
    lake, store = lake_on("glue"), boto3.client("s3", endpoint_url=f"http://{LOOPBACK}:{glue.port}")
    store.create_bucket(Bucket="encrypted")
    lake.write({"models/log.sql": APPENDED, "models/schema.yml": checks("log")})
    with Gateway(glue.port) as gateway:
        properties = {
            **dict.fromkeys(("glue.endpoint", "s3.endpoint"), gateway.url),
            "s3.path-style-access": "true",
            "client.region": "us-east-1",
            "client.assume-role.arn": "arn:aws:iam::123456789012:role/dbt",
            "client.assume-role.external-id": "shop",
            "s3.sse.type": "kms",
            "s3.sse.key": "alias/lake",
        }
        lake.profile(catalog={"type": "glue", "warehouse": "s3://encrypted/lake", "properties": properties})
        process = lake.start("build", "--vars", json.dumps({"ids": [5]}), env={"AWS_ENDPOINT_URL": gateway.url})
        output, _ = process.communicate(timeout=400)

    assert process.returncode == 0 and "Published" in output, output
    logins = [each for each in gateway.requests if b"Action=AssumeRole" in each.body]
    assert all(b"ExternalId=shop" in each.body for each in logins)
    assert {each.aws_key[:4] for each in gateway.requests if each not in logins} == {"ASIA"}
    writes = [each.headers for each in gateway.requests if each.method == "PUT"]
    assert {each["user-agent"][:7] for each in writes} == {"Botocor", "aws-sdk"}
    assert {each["x-amz-server-side-encryption-aws-kms-key-id"] for each in writes} == {"alias/lake"}
