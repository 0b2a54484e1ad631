"""One sampler, splitter, trainer, scorer and raster predictor for every subject."""
