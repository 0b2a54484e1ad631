# The whole chain: from scenes to zones, the heat island, a planting plan and the city in 2030.
# Paths are relative to this file. As they stand, they fit the synthetic city of `uhiscale demo`.
version: 1
title: Heat today and in 2030

steps:
  scenes: {do: landsat, paths: city/scenes}
  height: {do: buildings, path: city/footprints.gpkg, height: HEIGHT, storeys: FLOORS}
  sealed: {do: raster, path: city/impervious.tif, product: nlcd-impervious}
  cover_2012: {do: raster, path: city/cover_2012.tif, kind: classes}
  cover_2019: {do: raster, path: city/cover_2019.tif, kind: classes}
  to_roads: {do: distance, path: city/roads.geojson}

  lcz:
    do: lcz
    layers: [scenes, height, sealed]
    training: city/training.kml

  lst:
    do: lst
    scenes: scenes
    months: [4]                 # your hottest months

  island:
    do: heat-island
    temperature: lst
    cover: lcz
    zones: &districts city/catchments.geojson

  model:
    do: heat-model
    temperature: lst
    cover: cover_2019
    names: &names {1: built, 2: cropland, 3: woodland, 4: scrub, 5: water}

  planting:
    do: heat-scenario
    model: model
    edits: {where: *districts, only: north-west, add: {woodland: 20}}
    zones: *districts

  cover_2030:
    do: land-change
    covers: {2012: cover_2012, 2019: cover_2019}
    names: *names
    drivers: [to_roads]
    to: 2030
    runs: 3

  heat_2030:
    do: heat-forecast
    model: model
    cover: cover_2030
    zones: *districts
