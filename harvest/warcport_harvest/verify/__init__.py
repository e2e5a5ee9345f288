"""Verifying an archive, with the checks that read its WARCs as an ingest does."""
