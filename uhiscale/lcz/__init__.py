"""Local Climate Zones."""
