"""Files on S3, for what pyarrow cannot do: remote signing, server-side encryption and a key for each table."""

import io
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cache
from typing import Any

import botocore.session
from botocore import UNSIGNED
from botocore.auth import S3SigV4Auth
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from dbt.wap.core.errors import WapError
from dbt.wap.core.parallel import PARALLEL_REQUESTS
from dbt.wap.iceberg.aws import given_keys, own_keys, usual_region
from dbt.wap.iceberg.files import Stored

Signer = Callable[[Any, str], None]  # Given botocore's request, and the region.

_ENCRYPTION = {"s3": "AES256", "kms": "aws:kms", "dsse-kms": "aws:kms:dsse"}
# A client is slow to make, so all tables share one, and each request is signed for its own table.
_signer: ContextVar[Signer] = ContextVar("signer")
_making = threading.Lock()


@cache
def _client(endpoint: str | None, region: str | None, is_path_style: bool) -> Any:
    config = Config(
        signature_version=UNSIGNED,
        s3={"addressing_style": "path" if is_path_style else "virtual"},
        max_pool_connections=PARALLEL_REQUESTS,
        retries={"mode": "standard"},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    client = botocore.session.Session().create_client("s3", region, endpoint_url=endpoint, config=config)
    client.meta.events.register("before-sign.s3", lambda request, region_name, **_: _signer.get()(request, region_name))
    return client


class S3Files:
    def __init__(self, properties: Mapping[str, str], signer: Signer | None = None) -> None:
        self._properties = properties
        self._signer = signer or self._sign
        kind, key = properties.get("s3.sse.type", "none").lower(), properties.get("s3.sse.key")
        if kind not in (*_ENCRYPTION, "custom", "none"):
            raise WapError(f"`s3.sse.type` cannot be {kind}. Use none, s3, kms, dsse-kms or custom.")
        customer = {
            "SSECustomerAlgorithm": "AES256",
            "SSECustomerKey": key,
            "SSECustomerKeyMD5": properties.get("s3.sse.md5"),
        }
        self._reading = customer if kind == "custom" else {}
        self._writing = {
            **self._reading,
            "ServerSideEncryption": _ENCRYPTION.get(kind),
            "SSEKMSKeyId": key if "kms" in kind else None,
            "ACL": properties.get("s3.acl"),
        }

    def _sign(self, request: Any, region: str) -> None:
        keys = given_keys(self._properties, "s3") or own_keys(self._properties)
        S3SigV4Auth(keys, "s3", region).add_auth(request)

    def _call(self, operation: str, location: str, **arguments: Any) -> Any:
        bucket, _, key = location.partition("://")[2].partition("/")
        given, properties = {name: each for name, each in arguments.items() if each is not None}, self._properties
        is_path_style = properties.get("s3.path-style-access", "false").lower() == "true"
        _signer.set(self._signer)
        try:
            with _making:
                region = properties.get("client.region") or properties.get("s3.region") or usual_region()
                client = _client(properties.get("s3.endpoint"), region, is_path_style)
            given |= {"Prefix" if operation.startswith("list") else "Key": key}
            answer = getattr(client, operation)(Bucket=bucket, **given)
            return answer["Body"].read() if "Body" in answer else answer
        except ClientError as error:
            is_absent = error.response["Error"]["Code"] in ("404", "NoSuchKey")
            raise (FileNotFoundError if is_absent else OSError)(str(error)) from None
        except BotoCoreError as error:
            raise OSError(str(error)) from None

    def under(self, folder: str) -> list[Stored]:
        found: list[Stored] = []
        bucket, token = "/".join(folder.split("/")[:3]), None
        while True:
            page = self._call("list_objects_v2", f"{folder}/", ContinuationToken=token)
            for each in page.get("Contents", ()):
                found.append(
                    Stored(f"{bucket}/{each['Key']}", each["Size"], int(each["LastModified"].timestamp() * 1000))
                )
            if not (token := page.get("NextContinuationToken")):
                return found

    def read(self, location: str, span: str | None = None) -> bytes:
        return bytes(self._call("get_object", location, Range=span, **self._reading))

    def _size(self, location: str) -> int:
        return int(self._call("head_object", location, **self._reading)["ContentLength"])

    def open(self, location: str) -> Any:
        return _Ranges(self._size(location), lambda first, last: self.read(location, f"bytes={first}-{last}"))

    def exists(self, location: str) -> bool:
        try:
            self._size(location)
        except FileNotFoundError:
            return False
        return True

    def delete(self, location: str) -> None:
        self._call("delete_object", location)

    def write(self, location: str, data: bytes) -> None:
        self._call("put_object", location, Body=data, **self._writing)


class _Ranges(io.RawIOBase):
    """A file of which only the parts that are read are fetched."""

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._fetch, self._position = size, fetch, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._size, self._position + size)
        data = self._fetch(self._position, end - 1) if end > self._position else b""
        self._position += len(data)
        return data
