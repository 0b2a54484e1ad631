"""Segmentation, and land cover by segment or by cell."""
