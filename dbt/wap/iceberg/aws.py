"""Who dbt is to AWS, from the properties that Iceberg's Java library gives to Spark."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import botocore.session
from botocore.credentials import (
    AssumeRoleCredentialFetcher,
    CredentialProvider,
    CredentialResolver,
    Credentials,
    DeferredRefreshableCredentials,
)
from botocore.exceptions import BotoCoreError, ClientError

from dbt.wap.core.errors import WapError

ROLE = "client.assume-role.arn"
_ROLE_PREFIX = "client.assume-role."


def given_keys(properties: Mapping[str, str], service: str) -> Any:
    """None if the properties have none for `s3` or `rest`."""
    key, secret, token = (
        properties.get(f"{service}.{each}") for each in ("access-key-id", "secret-access-key", "session-token")
    )
    return Credentials(key, secret, token) if key and secret else None


def own_keys(properties: Mapping[str, str]) -> Any:
    """The role's, or else AWS's usual ones. Ask for each request: they are renewed."""
    try:
        if (found := session_for(properties).get_credentials()) is not None:
            return found.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        what = f"assume the role {properties[ROLE]}" if ROLE in properties else "get AWS credentials"
        raise WapError(f"Cannot {what}: {error}") from None
    raise WapError("No AWS credentials were found. Give this process a role, a profile or AWS's environment variables.")


def usual_region() -> str | None:
    """botocore does not read the variable that Java does."""
    return os.environ.get("AWS_REGION") or session_for({}).get_config_variable("region")


def session_for(properties: Mapping[str, str]) -> Any:
    role = {key.removeprefix(_ROLE_PREFIX): each for key, each in properties.items() if key.startswith(_ROLE_PREFIX)}
    return _session(properties.get("client.region"), **role)


@cache
def _session(client_region: str | None, /, **role: str) -> Any:
    if "arn" not in role:
        return botocore.session.Session()
    caller = botocore.session.Session()
    if region := role.get("region", client_region) or usual_region():
        caller.set_config_variable("region", region)
    request = {
        "RoleSessionName": role.get("session-name", "dbt-spark-wap"),
        "DurationSeconds": int(role.get("timeout-sec", 3600)),
        "ExternalId": role.get("external-id"),
        "Tags": [{"Key": key[5:], "Value": each} for key, each in role.items() if key.startswith("tags.")],
    }
    asked = {key: value for key, value in request.items() if value}
    fetcher = AssumeRoleCredentialFetcher(caller.create_client, caller.get_credentials(), role["arn"], asked)

    class Role(CredentialProvider):  # type: ignore[misc]
        def load(self) -> Any:
            if caller.get_credentials() is None:
                return None
            return DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")

    session = botocore.session.Session()
    session.register_component("credential_provider", CredentialResolver([Role()]))
    return session
