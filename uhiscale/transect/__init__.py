"""Mobile transects: tracks, source areas, and segments of like microclimate."""
