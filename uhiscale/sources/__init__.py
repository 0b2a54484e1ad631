"""What users bring: rasters, Landsat products and vectors."""
