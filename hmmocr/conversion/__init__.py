"""Turning data from one form into another: finding its lines, and writing any format."""
