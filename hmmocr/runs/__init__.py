"""Runs over a collection: what is left to do, what failed, and what it will cost."""
