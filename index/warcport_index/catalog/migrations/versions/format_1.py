"""Format 1. The tables are explained in `catalog/tables/`."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _having(column: str) -> dict[str, Any]:
    condition = sa.text(f"{column} IS NOT NULL")
    return {"sqlite_where": condition, "postgresql_where": condition}


def upgrade() -> None:
    op.create_table(
        "captures",
        sa.Column("id", Serial, autoincrement=False, nullable=False),
        sa.Column("identity", sa.LargeBinary(), nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("surt", Key, nullable=False),
        sa.Column("place", Key, nullable=False),
        sa.Column("captured_at", sa.BigInteger(), nullable=False),
        sa.Column("record_type", sa.Text(), nullable=False),
        sa.Column("status", sa.Integer()),
        sa.Column("content_type", sa.Text()),
        sa.Column("media_type", sa.Text()),
        sa.Column("location", sa.Text()),
        sa.Column("digest", sa.LargeBinary()),
        sa.Column("warc_digest", sa.Text()),
        sa.Column("size", sa.BigInteger()),
        sa.Column("content_id", sa.LargeBinary()),
        sa.Column("record_id", Key),
        sa.Column("original_id", sa.BigInteger()),
        sa.Column("warc_id", sa.BigInteger()),
        sa.Column("byte_offset", sa.BigInteger(), nullable=False),
        sa.Column("length", sa.BigInteger(), nullable=False),
        sa.Column("member_index", sa.Integer(), nullable=False),
        sa.Column("cookie_chars", sa.Integer()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("identity"),
    )
    op.create_index("captures_by_digest", "captures", ["digest"], **_having("digest"))
    op.create_index("captures_by_original", "captures", ["original_id"], **_having("original_id"))
    op.create_index("captures_by_place", "captures", ["place", "id"])
    op.create_index("captures_by_record", "captures", ["record_id"], **_having("record_id"))
    op.create_index("captures_by_surt", "captures", ["surt", "captured_at"])
    op.create_index("captures_by_warc", "captures", ["warc_id"])
    op.create_table(
        "collections",
        sa.Column("name", Key, nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("description", sa.Text()),
        sa.Column("default_access", sa.Text(), nullable=False),
        sa.Column("media", sa.Text(), nullable=False),
        sa.Column("oai_quality", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "companions",
        sa.Column("warc_id", sa.BigInteger(), nullable=False),
        sa.Column("byte_offset", sa.BigInteger(), nullable=False),
        sa.Column("member_index", sa.Integer(), nullable=False),
        sa.Column("place", Key, nullable=False),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("warc_id", "byte_offset", "member_index"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_companions_place"), "companions", ["place"])
    op.create_table(
        "contents",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("encoding", sa.Text()),
        sa.Column("declared", sa.Text()),
        sa.Column("quality", sa.Text(), nullable=False),
        sa.Column("text", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "corrections",
        sa.Column("record_id", Key, nullable=False),
        sa.Column("elements", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("record_id"),
    )
    op.create_table(
        "cuts",
        sa.Column("warc_id", sa.BigInteger(), nullable=False),
        sa.Column("byte_offset", sa.BigInteger(), nullable=False),
        sa.Column("member_index", sa.Integer(), nullable=False),
        sa.Column("subject", Key, nullable=False),
        sa.PrimaryKeyConstraint("warc_id", "byte_offset", "member_index"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_cuts_subject"), "cuts", ["subject"])
    op.create_table(
        "deletions",
        sa.Column("id", Serial, nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("captures", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "duplicates",
        sa.Column("capture_id", sa.BigInteger(), nullable=False),
        sa.Column("warc_id", sa.BigInteger(), nullable=False),
        sa.Column("byte_offset", sa.BigInteger(), nullable=False),
        sa.Column("member_index", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("capture_id", "warc_id", "byte_offset", "member_index"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_duplicates_warc_id"), "duplicates", ["warc_id"])
    op.create_table(
        "edits",
        sa.Column("id", Serial, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("place", Key, nullable=False),
        sa.Column("original_digest", sa.LargeBinary(), nullable=False),
        sa.Column("is_original_deleted", sa.Boolean(), nullable=False),
        sa.Column("message", sa.Text()),
        sa.Column("edited_at", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("content_type", sa.Text(), nullable=False),
        sa.Column("content_id", sa.LargeBinary()),
        sa.Column("warc_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("edits_by_original", "edits", ["original_digest", "place"], unique=True)
    op.create_table(
        "event_details",
        sa.Column("event_id", Serial, autoincrement=False, nullable=False),
        sa.Column("salt", sa.Text(), nullable=False),
        sa.Column("details", sa.Text(), nullable=False),
        sa.Column("url", sa.Text()),
        sa.PrimaryKeyConstraint("event_id"),
    )
    op.create_table(
        "events",
        sa.Column("id", Serial, autoincrement=False, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("kind", Key, nullable=False),
        sa.Column("subject", Key, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_events_subject"), "events", ["subject"])
    op.create_table(
        "handles",
        sa.Column("handle", sa.LargeBinary(), nullable=False),
        sa.Column("capture_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("handle"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_handles_capture_id"), "handles", ["capture_id"])
    op.create_table(
        "jobs",
        sa.Column("id", Serial, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("area_key", sa.Text(), nullable=False),
        sa.Column("collection", Key),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("contested", sa.Boolean(), nullable=False),
        sa.Column("after_key", sa.Text(), nullable=False),
        sa.Column("after_id", sa.BigInteger(), nullable=False),
        sa.Column("outbox_mark", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "loads",
        sa.Column("id", Serial, nullable=False),
        sa.Column("warc_id", sa.BigInteger(), nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("read_to", sa.BigInteger(), nullable=False),
        sa.Column("captures_read", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("loads_by_warc", "loads", ["warc_id", "collection"], unique=True)
    op.create_table(
        "outbox",
        sa.Column("id", Serial, nullable=False),
        sa.Column("record_id", Key, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "partner_places",
        sa.Column("place", Key, nullable=False),
        sa.Column("record_id", Key, nullable=False),
        sa.PrimaryKeyConstraint("place", "record_id"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_partner_places_record_id"), "partner_places", ["record_id"])
    op.create_table(
        "partner_records",
        sa.Column("id", Key, nullable=False),
        sa.Column("partner_id", sa.BigInteger(), nullable=False),
        sa.Column("seen_in", sa.BigInteger(), nullable=False),
        sa.Column("identifier", sa.Text(), nullable=False),
        sa.Column("datestamp", sa.Text(), nullable=False),
        sa.Column("sets", sa.Text(), nullable=False),
        sa.Column("metadata", sa.Text(), nullable=False),
        sa.Column("surt", Key),
        sa.Column("place", Key),
        sa.Column("review_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("partner_records_by_harvest", "partner_records", ["partner_id", "seen_in"])
    op.create_index("partner_records_by_place", "partner_records", ["place"], **_having("place"))
    op.create_index(
        "partner_records_by_review", "partner_records", ["review_at"], **_having("review_at")
    )
    op.create_index("partner_records_by_surt", "partner_records", ["surt"], **_having("surt"))
    op.create_table(
        "partners",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("progress", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "problems",
        sa.Column("load_id", sa.BigInteger(), nullable=False),
        sa.Column("byte_offset", sa.BigInteger(), nullable=False),
        sa.Column("defect", Key, nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("is_error", sa.Boolean(), nullable=False),
        sa.Column("occurrences", sa.BigInteger(), nullable=False),
    )
    op.create_index(op.f("ix_problems_load_id"), "problems", ["load_id"])
    op.create_table(
        "records",
        sa.Column("id", Key, nullable=False),
        sa.Column("level", Key, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("host", Key),
        sa.Column("kind", Key),
        sa.Column("parent_id", Key),
        sa.Column("host_key", Key),
        sa.Column("datestamp", sa.BigInteger()),
        sa.Column("prominence", sa.BigInteger()),
        sa.Column("review_at", sa.BigInteger()),
        sa.Column("tallied", sa.Text(), nullable=False),
        sa.Column("indexed", sa.LargeBinary()),
        sa.Column("url", sa.Text()),
        sa.Column("header", sa.LargeBinary()),
        sa.Column("oai_dc", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "records_by_collection",
        "records",
        ["collection", "datestamp", "id"],
        **_having("datestamp"),
    )
    op.create_index("records_by_datestamp", "records", ["datestamp", "id"], **_having("datestamp"))
    op.create_index(
        "records_by_host", "records", ["host", "datestamp", "id"], **_having("datestamp")
    )
    op.create_index(
        "records_by_host_key", "records", ["host_key", "host", "id"], **_having("host_key")
    )
    op.create_index(
        "records_by_kind", "records", ["kind", "datestamp", "id"], **_having("datestamp")
    )
    op.create_index(
        "records_by_level", "records", ["level", "datestamp", "id"], **_having("datestamp")
    )
    op.create_index(
        "records_by_parent_review", "records", ["parent_id", "review_at"], **_having("review_at")
    )
    op.create_index(
        "records_by_prominence",
        "records",
        ["parent_id", "prominence", "id"],
        **_having("prominence"),
    )
    op.create_index("records_by_review", "records", ["level", "review_at"], **_having("review_at"))
    op.create_table(
        "refusals",
        sa.Column("id", Serial, nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("area_key", Key, nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("removed_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_refusals_area_key"), "refusals", ["area_key"])
    op.create_table(
        "removals",
        sa.Column("identity", sa.LargeBinary(), nullable=False),
        sa.Column("deletion_id", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("place", Key, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("media_type", sa.Text()),
        sa.Column("captured_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("identity"),
    )
    op.create_index("ix_removals_deletion_id", "removals", ["deletion_id"])
    op.create_index("removals_by_place", "removals", ["place", "identity"])
    op.create_table(
        "requests",
        sa.Column("id", Serial, nullable=False),
        sa.Column("secret_digest", Key, nullable=False),
        sa.Column("proof_token", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("access", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("contact", sa.Text()),
        sa.Column("state", Key, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("verified_at", sa.BigInteger()),
        sa.Column("finding", sa.Text()),
        sa.Column("reply", sa.Text()),
        sa.Column("delete_at", sa.BigInteger()),
        sa.Column("is_approved", sa.Boolean(), nullable=False),
        sa.Column("rule_id", sa.BigInteger()),
        sa.Column("refusal_id", sa.BigInteger()),
        sa.Column("deletion_id", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("secret_digest"),
    )
    op.create_index("requests_by_deletion_time", "requests", ["delete_at"], **_having("delete_at"))
    op.create_index("requests_by_state", "requests", ["state", "id"])
    op.create_table(
        "revisits",
        sa.Column("capture_id", Serial, autoincrement=False, nullable=False),
        sa.Column("claims", sa.Text(), nullable=False),
        sa.Column("undescribed", sa.BigInteger()),
        sa.Column("is_settled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("capture_id"),
    )
    op.create_index("revisits_undescribed", "revisits", ["undescribed"], **_having("undescribed"))
    op.create_table(
        "rules",
        sa.Column("id", Serial, autoincrement=False, nullable=False),
        sa.Column("access", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("exception", sa.Boolean(), nullable=False),
        sa.Column("binding", sa.Boolean(), nullable=False),
        sa.Column("collection", Key),
        sa.Column("media_type", sa.Text()),
        sa.Column("captured_from", sa.BigInteger()),
        sa.Column("captured_before", sa.BigInteger()),
        sa.Column("until", sa.BigInteger()),
        sa.Column("embargo", sa.Text()),
        sa.Column("message", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("basis", sa.Text()),
        sa.Column("area_key", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("removed_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "scraps",
        sa.Column("path", Key, nullable=False),
        sa.PrimaryKeyConstraint("path"),
    )
    op.create_table(
        "state",
        sa.Column("name", Key, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tallies",
        sa.Column("owner", Key, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("value", Key, nullable=False),
        sa.Column("n", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner", "name", "value"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tokens",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", Key, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "waiting",
        sa.Column("handle", sa.LargeBinary(), nullable=False),
        sa.Column("up_to", sa.BigInteger(), nullable=False),
        sa.Column("capture_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("handle", "up_to", "capture_id"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_waiting_capture_id"), "waiting", ["capture_id"])
    op.create_table(
        "warcs",
        sa.Column("id", Serial, nullable=False),
        sa.Column("digest", Key, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("layout", sa.Text(), nullable=False),
        sa.Column("edition", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    _create_tables_of_crawls_and_models()
    if op.get_context().dialect.name == "postgresql":
        op.execute("CREATE SEQUENCE datestamp_clock")
        # The text is compressed already.
        op.execute("ALTER TABLE contents ALTER COLUMN text SET STORAGE EXTERNAL")


def _create_tables_of_crawls_and_models() -> None:
    op.create_table(
        "candidates",
        sa.Column("seed_id", sa.BigInteger(), nullable=False),
        sa.Column("site", Key, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("links", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("seed_id", "site"),
    )
    op.create_table(
        "crawlers",
        sa.Column("id", Serial, nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "duties",
        sa.Column("crawler_id", sa.BigInteger(), nullable=False),
        sa.Column("seed_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("crawler_id", "seed_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "frontier",
        sa.Column("id", Serial, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("host", Key, nullable=False),
        sa.Column("seed_id", sa.BigInteger(), nullable=False),
        sa.Column("round", sa.BigInteger(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("is_guess", sa.Boolean(), nullable=False),
        sa.Column("via_id", sa.BigInteger()),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("hops", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Double()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("is_budgeted", sa.Boolean(), nullable=False),
        sa.Column("sightings", sa.Integer(), nullable=False),
        sa.Column("likeness", sa.LargeBinary()),
        sa.Column("spool_id", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("frontier_by_key", "frontier", ["key", "collection"], unique=True)
    op.create_index("frontier_by_likeness", "frontier", ["likeness"], **_having("likeness"))
    op.create_index(
        "frontier_by_rank", "frontier", ["host", "seed_id", "rank", "id"], **_having("rank")
    )
    op.create_index("frontier_by_seed", "frontier", ["seed_id", "id"])
    op.create_index("frontier_by_seed_and_rank", "frontier", ["seed_id", "rank"], **_having("rank"))
    op.create_table(
        "hosts",
        sa.Column("name", Key, nullable=False),
        sa.Column("address", Key),
        sa.Column("crawler_id", sa.BigInteger()),
        sa.Column("asked_at", sa.Double(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sqlite_with_rowid=False,
    )
    op.create_index("hosts_by_address", "hosts", ["address", "asked_at"], **_having("address"))
    op.create_index("hosts_leased", "hosts", ["address", "crawler_id"], **_having("crawler_id"))
    op.create_table(
        "learned",
        sa.Column("record_id", Key, nullable=False),
        sa.Column("content_id", sa.LargeBinary(), nullable=False),
        sa.Column("found", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("record_id"),
    )
    op.create_table(
        "members",
        sa.Column("class_key", Key, nullable=False),
        sa.Column("record_id", Key, nullable=False),
        sa.Column("found", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("class_key", "record_id"),
    )
    op.create_index("ix_members_record_id", "members", ["record_id"])
    op.create_table(
        "field_sets",
        sa.Column("id", Serial, nullable=False),
        sa.Column("class_key", Key, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fields", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("class_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tags",
        sa.Column("class_key", Key, nullable=False),
        sa.Column("record_id", Key, nullable=False),
        sa.Column("content_id", sa.LargeBinary(), nullable=False),
        sa.Column("spans", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("class_key", "record_id"),
    )
    op.create_index("ix_tags_record_id", "tags", ["record_id"])
    op.create_table(
        "labels",
        sa.Column("record_id", Key, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("record_id"),
    )
    op.create_table(
        "trainings",
        sa.Column("id", Serial, nullable=False),
        sa.Column("kind", Key, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sessions",
        sa.Column("digest", Key, nullable=False),
        sa.Column("token_digest", Key, nullable=False),
        sa.Column("ends_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "models",
        sa.Column("id", Serial, nullable=False),
        sa.Column("kind", Key, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("usage", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("models_by_name", "models", ["kind", "name", "version"], unique=True)
    op.create_table(
        "queues",
        sa.Column("host", Key, nullable=False),
        sa.Column("seed_id", sa.BigInteger(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("is_resting", sa.Boolean(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.PrimaryKeyConstraint("host", "seed_id"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_queues_due_at"), "queues", ["due_at"])
    op.create_index(op.f("ix_queues_seed_id"), "queues", ["seed_id"])
    op.create_table(
        "robots_files",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("host", Key, nullable=False),
        sa.Column("wanted_by", sa.BigInteger()),
        sa.Column("round", sa.BigInteger(), nullable=False),
        sa.Column("fetched_at", sa.Double(), nullable=False),
        sa.Column("location", sa.Text()),
        sa.Column("trouble", sa.Text()),
        sa.Column("body", sa.LargeBinary()),
        sa.Column("has_answered", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index(
        "robots_files_wanted", "robots_files", ["host", "wanted_by"], **_having("wanted_by")
    )
    op.create_table(
        "seeds",
        sa.Column("id", Serial, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("round", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("ended_at", sa.BigInteger()),
        sa.Column("pages", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "spools",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("crawler_id", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "unlearned",
        sa.Column("record_id", Key, nullable=False),
        sa.PrimaryKeyConstraint("record_id"),
        sqlite_with_rowid=False,
    )
