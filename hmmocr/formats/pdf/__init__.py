"""Searchable PDF: each scan, with invisible text on its words."""
