"""Files to and from pages."""
