"""Landsat Collection 2 Level 2 from a STAC API."""
