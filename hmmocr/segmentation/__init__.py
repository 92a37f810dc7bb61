"""Finding the text areas and the lines of a page."""
