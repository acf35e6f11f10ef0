"""Keys that last seconds. MinIO's last a quarter of an hour at least, so a gateway before it ends them sooner."""

import contextlib
import json
import time

import boto3

from tests.servers.support.process import LOOPBACK
from tests.servers.support.proxy import Gateway, Proxy
from tests.servers.support.servers import ACCESS_KEY, SECRET_KEY
from tests.support.models import table

LIFE_SECONDS = 8
# Each task waits, and then writes a file. Together they outlive any one key.
SLOW_TASKS = table(
    "select id, java_method('java.lang.Thread', 'sleep', 1000L) as rest from range(0, 24, 1, 24)",
    tblproperties={"write.distribution-mode": "none"},
)


@contextlib.contextmanager
def short_keys(lake, server):
    """Points the project at a catalog that vends them. Yields the gateway, with all that it `issued`."""
    login = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY, "region_name": "us-east-1"}
    tokens, ends = boto3.client("sts", endpoint_url=f"http://{LOOPBACK}:{server.store.port}", **login), {}

    def vend(_, answer):
        if "s3.access-key-id" in answer.get("config", {}):
            folder = answer["metadata"]["location"].removeprefix("s3://")
            policy = {"Effect": "Allow", "Action": "s3:*", "Resource": f"arn:aws:s3:::{folder}/*"}
            keys = tokens.assume_role(
                RoleArn="arn:aws:iam::000000000000:role/dummy",
                RoleSessionName="short",
                Policy=json.dumps({"Version": "2012-10-17", "Statement": [policy]}),
            )["Credentials"]
            ends[keys["AccessKeyId"]] = end = time.time() + LIFE_SECONDS
            gateway.issued += [keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]]
            answer["config"] |= {
                "s3.endpoint": gateway.url,
                "s3.access-key-id": keys["AccessKeyId"],
                "s3.secret-access-key": keys["SecretAccessKey"],
                "s3.session-token": keys["SessionToken"],
                "s3.session-token-expires-at-ms": str(int(end * 1000)),
            }
        return answer

    with Gateway(server.store.port) as gateway, Proxy(server.port, "/iceberg") as proxy:
        gateway.issued, gateway.denies = [], lambda request: time.time() > ends.get(request.aws_key, 0)
        proxy.edit_answer = vend
        lake.keys["catalog"]["uri"] = proxy.url
        lake.profile()
        yield gateway


def keys_that_wrote_rows(gateway):
    return {each.aws_key for each in gateway.requests if each.is_("PUT", r"\.parquet")}
