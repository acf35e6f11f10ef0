"""The tables of the state database."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)

layout = MetaData()

formats = Table("wap_format", layout, Column("version", Integer, nullable=False))

# Each address at which a catalog has been reached. Elsewhere `catalog_id` and `schema` are null in rows of format 1.
catalogs = Table(
    "wap_catalogs",
    layout,
    Column("name", String(255), primary_key=True),
    Column("type", String(16), primary_key=True),
    Column("server", Text, primary_key=True),
    Column("ref", Text, primary_key=True),
    Column("warehouse", Text, primary_key=True),
    Column("id", String(255), nullable=False),
)

branches = Table(
    "wap_branches",
    layout,
    Column("id", String(40), primary_key=True),
    Column("catalog", String(255), nullable=False),
    Column("catalog_id", String(255)),
    Column("name", String(255), nullable=False),
    Column("kind", String(16), nullable=False),
    Column("publish", String(16), nullable=False),
    Column("status", String(16), nullable=False),
    Column("project", String(255), nullable=False),
    Column("target", String(255), nullable=False),
    Column("schema", String(255)),
    Column("created_ms", BigInteger, nullable=False),
    # When it last had nothing staged. Older snapshots were not written by what is staged now.
    Column("clean_ms", BigInteger, nullable=False),
    Column("used_ms", BigInteger, nullable=False),
    Index("wap_branches_by_name", "catalog", "status", "name"),
)

commands = Table(
    "wap_commands",
    layout,
    Column("number", Integer, primary_key=True),
    Column("invocation_id", String(64), nullable=False, index=True),
    Column("branch_id", String(40), nullable=False),
    Column("name", String(32), nullable=False),
    Column("status", String(16), nullable=False),
    Column("selection", JSON, nullable=False),
    Column("signature", String(64), nullable=False),
    Column("narrows", Boolean, nullable=False),
    Column("wrote", Boolean, nullable=False),
    Column("ran", Boolean, nullable=False),
    # Its work has been published or discarded, so the gate no longer looks at it.
    Column("settled", Boolean, nullable=False),
    # The branch has been reset to a checkpoint from before it.
    Column("void", Boolean, nullable=False, default=False),
    Column("actor", String(255), nullable=False),
    Column("git_commit", String(64)),
    Column("started_ms", BigInteger, nullable=False, index=True),
    Column("finished_ms", BigInteger),
    Index("wap_commands_by_branch", "branch_id", "settled"),
    sqlite_autoincrement=True,
)

runs = Table(
    "wap_runs",
    layout,
    Column("command", Integer, primary_key=True),
    Column("state", String(16), nullable=False),
    Column("headline", Text, nullable=False),
    Column("publication", Integer, index=True),
    Column("document", JSON, nullable=False),
)

projects = Table(
    "wap_projects",
    layout,
    # Or a digest of catalog and target, for the project as that target last saw it on any branch.
    Column("branch_id", String(40), primary_key=True),
    Column("name", String(255), primary_key=True),
    Column("document", JSON, nullable=False),
)

steps = Table(
    "wap_steps",
    layout,
    Column("branch_id", String(40), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("command", Integer, nullable=False),
    Column("kind", String(16), nullable=False),
    Column("name", Text, nullable=False),
    Column("status", String(16), nullable=False),
    Column("relation", String(600)),
    Column("inputs", JSON, nullable=False),
    Column("sampled", Boolean, nullable=False),
    Column("taken", Boolean, nullable=False),
)

# What steps wrote. A version is stored as its location, its digest, and whether main lacks it.
flows = Table(
    "wap_flows",
    layout,
    Column("id", Integer, primary_key=True),
    Column("branch_id", String(40), nullable=False),
    Column("step", Integer, nullable=False),
    Column("relation", String(600), nullable=False),
    Column("version", JSON, nullable=False),
    Column("reads", JSON),
    Column("published", Boolean, nullable=False),
    Index("wap_flows_by_relation", "branch_id", "relation"),
    sqlite_autoincrement=True,
)

results = Table(
    "wap_results",
    layout,
    Column("id", Integer, primary_key=True),
    Column("branch_id", String(40), nullable=False, index=True),
    Column("test_id", Text, nullable=False),
    Column("test", JSON, nullable=False),
    Column("compiled", String(64), nullable=False),
    Column("status", String(16), nullable=False),
    Column("failures", BigInteger, nullable=False),
    Column("reads", JSON, nullable=False),
    Column("command", Integer, nullable=False),
    Column("rejects", JSON, nullable=False),
    Column("siblings", JSON, nullable=False),
    Column("waiver", JSON),
    Column("measure", JSON),
    sqlite_autoincrement=True,
)

marks = Table(
    "wap_marks",
    layout,
    Column("branch_id", String(40), nullable=False),
    Column("relation", String(600), nullable=False),
    Column("kind", String(16), nullable=False),
    Column("command", Integer, nullable=False),
    Column("detail", Text, nullable=False),
    Index("wap_marks_by_relation", "branch_id", "relation"),
)

held_calls = Table(
    "wap_held_calls",
    layout,
    Column("id", Integer, primary_key=True),
    Column("branch_id", String(40), nullable=False, index=True),
    Column("statement", Text, nullable=False),
    sqlite_autoincrement=True,
)

checkpoints = Table(
    "wap_checkpoints",
    layout,
    Column("branch_id", String(40), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("parent", Integer),
    Column("is_head", Boolean, nullable=False),
    Column("label", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("changes", JSON, nullable=False),
    Column("ledger", JSON, nullable=False),
)

# Versions that were staged and have not been published, which is where `gc` looks for files to delete.
drafts = Table(
    "wap_drafts",
    layout,
    Column("branch_id", String(40), primary_key=True),
    Column("location", Text, primary_key=True),
    Column("relation", Text, nullable=False),
    Column("base", Text),
    Column("clean_ms", BigInteger, nullable=False),
    Column("created_ms", BigInteger, nullable=False, index=True),
)

publications = Table(
    "wap_publications",
    layout,
    Column("number", Integer, primary_key=True),
    Column("catalog", String(255), nullable=False),
    Column("catalog_id", String(255)),
    Column("branch_id", String(40), nullable=False),
    Column("branch", String(255), nullable=False),
    Column("project", String(255), nullable=False),
    Column("target", String(255), nullable=False),
    Column("schema", String(255)),
    # While it is `pending` this row is the journal. Then it is `complete`, `partial` or `abandoned`.
    Column("status", String(16), nullable=False, index=True),
    Column("undoes", Integer),
    # Each relation that stayed on the branch, with the reason.
    Column("held_back", JSON, nullable=False),
    Column("conflicts", JSON, nullable=False),
    Column("invocation_id", String(64)),
    Column("actor", String(255), nullable=False),
    Column("git_commit", String(64)),
    Column("published_ms", BigInteger, nullable=False),
    Column("schemas", JSON, nullable=False),
    Column("tests", JSON, nullable=False),
    # The branch has taken the published versions as its base. That is a second step, in another database.
    Column("settled", Boolean, nullable=False),
    Index("wap_publications_by_branch", "branch_id", "settled"),
    sqlite_autoincrement=True,
)

published = Table(
    "wap_published",
    layout,
    Column("publication", Integer, primary_key=True),
    Column("relation", String(600), primary_key=True, index=True),
    # Each is a pair of kind and metadata file, or null.
    Column("before", JSON),
    Column("staged", JSON),
    Column("after", JSON),
    Column("node_id", Text),
    Column("inputs", JSON, nullable=False),
)

passes = Table(
    "wap_passes",
    layout,
    Column("key", String(64), primary_key=True),
    Column("snapshots", JSON, nullable=False),
    Column("used_ms", BigInteger, nullable=False, index=True),
)

# The last of each node and test. The holder is a branch's id or, once that was published, a digest of the catalog's.
receipts = Table(
    "wap_receipts",
    layout,
    Column("holder", String(40), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("location", Text),
    Column("made_ms", BigInteger, nullable=False),
    Column("document", Text, nullable=False),
)

# A branch that has adopted tables of another, whose files its publications may therefore lead to.
adoptions = Table(
    "wap_adoptions",
    layout,
    Column("donor_id", String(40), primary_key=True),
    Column("branch_id", String(40), primary_key=True),
)

writes = Table(
    "wap_writes",
    layout,
    Column("id", Integer, primary_key=True),
    Column("catalog", String(255), nullable=False),
    Column("catalog_id", String(255)),
    Column("relation", String(600), nullable=False),
    Column("command", Integer, nullable=False, index=True),
    Column("at_ms", BigInteger, nullable=False, index=True),
    Column("publication", Integer),
    Column("figures", JSON, nullable=False),
    Column("advice", JSON, nullable=False),
    Index("wap_writes_by_relation", "catalog", "relation", "id"),
    sqlite_autoincrement=True,
)

observations = Table(
    "wap_observations",
    layout,
    Column("series", String(64), primary_key=True),
    Column("publication", Integer, primary_key=True),
    Column("measure", JSON, nullable=False),
)

alerts = Table(
    "wap_alerts",
    layout,
    Column("owner", String(64), primary_key=True),
    Column("signature", String(64), primary_key=True),
    Column("relations", JSON, nullable=False),
    Column("sent_ms", BigInteger, nullable=False),
)
