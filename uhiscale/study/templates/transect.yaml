# A mobile campaign: its readings, the cover in their source areas, segments and an explorer.
# Paths are relative to this file. As they stand, they fit the synthetic city of `uhiscale demo`.
version: 1
title: Mobile transects

steps:
  zones:
    do: lcz-map                 # or `raster`, for any other map of classes
    path: city/truth.tif

  sealed:
    do: raster
    path: city/impervious.tif
    product: nlcd-impervious

  transect:
    do: transect
    tracks: city/ride.gpx       # GPX or CSV files, or folders of them
    loggers: city/logger.csv    # joined to the track of the same name, or else by time
    # time_zone: America/Chicago  # of files that state none
    lag: 6                      # seconds by which the readings trail the position
    station: city/station.csv   # without one, cooling is found from places passed twice
    wind: city/station.csv      # without wind, source areas are round
    height: 1.5m
    obukhov_length: 100         # stable air; negative if unstable; leave out if neutral
    radiometer_height: 0.3m
    cover: zones                # or cover_polygons: blocks.gpkg
    layers: [sealed]            # any other steps, such as surface temperature
    variables: [air_temperature, surface_temperature]
    clusters: 4
