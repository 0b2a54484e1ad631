"""The transect explorer: one HTML file that needs nothing else."""
