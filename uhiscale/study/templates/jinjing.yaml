# The Jinjing study: eight models and their consensus explain land cover by terrain and distances,
# in the whole catchment and in each part of it. An ensemble then drives a forecast.
# Paths are relative to this file. As they stand, they fit the synthetic city of `uhiscale demo`.
version: 1
title: Land cover, its drivers and its future

steps:
  latest: {do: raster, path: city/cover_2019.tif, kind: classes}
  earlier: {do: raster, path: city/cover_2012.tif, kind: classes}

  elevation: {do: raster, path: city/elevation.tif, kind: quantity}
  terrain: {do: terrain, elevation: elevation, measures: [slope, northness, eastness]}
  to_settlement: {do: distance, cover: latest, classes: 1}
  to_water: {do: distance, cover: latest, classes: 5}
  to_roads: {do: distance, path: city/roads.geojson}   # add rivers in the same way

  suitability:
    do: suitability
    cover: latest
    names: &names {1: built, 2: cropland, 3: woodland, 4: scrub, 5: water}
    classes: [woodland, cropland]
    drivers: [elevation, terrain, to_settlement, to_water, to_roads]
    zones: city/catchments.geojson
    # split: random             # the paper's 80/20 by cell, which overstates skill

  forecast:
    do: land-change
    covers: {2012: earlier, 2019: latest}
    to: 2030
    names: *names
    drivers: [elevation, terrain, to_roads]   # nearness to each class is derived, and updated
    forbidden: [water > any]
    # suitability: suitability  # the maps above, in place of models of where each class gained
    # runs: 20                  # a map of the probability of change
