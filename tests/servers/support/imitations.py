"""What the REST servers that cannot be run here refuse, as rules for a proxy before one that can.

Polaris' and Lakekeeper's follow their source. Unity's and AWS's follow their makers' documentation.
"""

import hashlib
import hmac
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlsplit

AWS_KEYS = {"dummy-default": "dummy-default"}  # As in the tests' environment.
_STAGED = set()


def _commits(request):
    if request.is_("POST", "/transactions/commit"):
        return request.json["table-changes"]
    return [request.json] if request.is_("POST", "/tables/[^/]+") and "updates" in request.json else []


def _updates(commit, action):
    return [each for each in commit["updates"] if each["action"] == action]


def _creates(commit):
    return any(each["type"] == "assert-create" for each in commit["requirements"])


def polaris(request):
    together = _commits(request) if request.is_("POST", "/transactions/commit") else []
    if any(_creates(each) or _updates(each, "set-location") for each in together):
        return 400, "A transaction can neither create nor move a table"
    if request.is_("DELETE", "/views/[^/]+") or "purgeRequested=true" in request.target:
        return 403, "Purging is not enabled"
    if request.is_("POST", "/(tables|views)") and request.json.get("location"):
        return 403, "That location is outside the namespace's"
    return None


def lakekeeper(request):
    if request.is_("POST", "/tables") and request.json.get("stage-create"):
        _STAGED.add(f"{request.path}/{request.json['name']}")
    if any(map(_creates, _commits(request))) and request.path not in _STAGED:
        return 404, "That table was never staged"
    keys = [key for it in _commits(request) for each in _updates(it, "set-properties") for key in each["updates"]]
    allowed = r"write\.metadata\.(metrics\..*|previous-versions-max|delete-after-commit\.enabled|compression-codec)"
    if any(key.startswith(("write.data.path", "write.metadata")) and not re.fullmatch(allowed, key) for key in keys):
        return 409, "That property is not supported"
    if request.is_("POST", "/(tables|views)") and request.json.get("location"):
        return 400, "That location is outside the warehouse"
    return None


def unity(request):
    if re.search("/views|/transactions|/register", request.path):
        return 404, "No such API"
    if any(len(_updates(each, "add-snapshot")) > 1 for each in _commits(request)):
        return 400, "One snapshot at a time"
    return None


def _on_aws(request, service):
    if not is_signed(request, service):
        return 403, "The signature does not match"
    if re.search("/views|/transactions|/register", request.path):
        return 404, "Unknown operation"
    if any(map(_creates, _commits(request))) or (request.is_("POST", "/tables") and request.json.get("stage-create")):
        return 400, "Stage-create is not supported"
    return None


def s3tables(request):
    if request.is_("DELETE", "/tables/[^/]+") and "purgeRequested=true" not in request.target:
        return 400, "A drop has to purge"
    if request.is_("POST", "/tables") and not re.fullmatch("[a-z0-9][a-z0-9_]{0,254}", request.json["name"]):
        return 400, "That is no valid name"
    return _on_aws(request, "s3tables")


def glue(request):
    if request.is_("POST", "/rename"):
        return 406, "Renaming is not supported"
    if request.is_("POST", "/tables") and not request.json.get("location"):
        return 400, "A location is needed"
    if "purgeRequested=true" in request.target:
        return 400, "A drop cannot purge"
    return _on_aws(request, "glue")


def is_signed(request, service, keys=AWS_KEYS):
    """Signature Version 4, from AWS's description, so that it shares no code with either client."""
    form = r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
    if not (found := re.fullmatch(form, request.headers.get("authorization", ""))):
        return False
    key, scope, names, signature = found.groups()
    pairs = parse_qsl(urlsplit(request.target).query, keep_blank_values=True)
    canonical = [
        request.method,
        quote(request.path),
        "&".join(sorted(f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in pairs)),
        "".join(f"{name}:{request.headers[name].strip()}\n" for name in names.split(";")),
        names,
        hashlib.sha256(request.body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    secret = f"AWS4{keys.get(key)}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"):
        secret = hmac.digest(secret, part.encode(), "sha256")
    return scope.split("/")[2] == service and secret.hex() == signature


@dataclass(frozen=True)
class Imitation:
    rule: object
    hides: str = "nothing"  # The endpoints that it does not advertise. None if it advertises none at all.
    path: str = ""
    properties: dict = field(default_factory=dict)

    @property
    def has_views(self):
        return self.hides == "nothing"

    def edit_config(self, config):
        listed = [each for each in config.pop("endpoints") if self.hides and not re.search(self.hides, each)]
        return config | ({"endpoints": listed} if listed else {})


def _signed_for(service):
    return {"rest.sigv4-enabled": "true", "rest.signing-name": service, "rest.signing-region": "us-east-1"}


IMITATIONS = {
    "like polaris": Imitation(polaris),
    "like lakekeeper": Imitation(lakekeeper),
    "like unity": Imitation(unity, "views|transactions|register", "/unity-catalog"),
    "like s3tables": Imitation(s3tables, None, properties=_signed_for("s3tables")),
    "like glue": Imitation(glue, None, properties=_signed_for("glue")),
}
