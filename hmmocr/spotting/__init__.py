"""Indexing a collection, and finding words in it."""
