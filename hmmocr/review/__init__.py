"""Reviewing ground truth: the edits that a person makes, and what each does to a page."""
