"""Describing a corpus, and listing what is wrong with it."""
