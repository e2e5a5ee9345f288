"""Describing what pages do not declare: quality, signatures, key terms, classes and links."""
