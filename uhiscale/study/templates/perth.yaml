# The Perth study: what drives surface temperature, cell by cell, and what a plan would change.
# Paths are relative to this file. As they stand, they fit the synthetic city of `uhiscale demo`.
version: 1
title: What drives surface temperature

steps:
  scenes: {do: landsat, paths: city/scenes}
  lst: {do: lst, scenes: scenes, months: [4]}   # in Perth, [12, 1, 2]

  trees: {do: raster, path: city/trees.tif, kind: quantity}   # add shrubs in the same way
  grass: {do: raster, path: city/grass.tif, kind: quantity}
  footprints: {do: buildings, path: city/footprints.gpkg, beyond: zero}
  roofs: {do: calculate, formula: footprints.cover}
  buildings: {do: calculate, formula: footprints.count}
  roads: {do: lines, path: city/roads.geojson}
  land_use: {do: raster, path: city/cover_2019.tif, kind: classes}
  elevation: {do: raster, path: city/elevation.tif, kind: quantity}
  to_water: {do: distance, cover: land_use, classes: 5}

  model:
    do: heat-model
    temperature: lst
    shares: [trees, grass, roofs]
    layers: [buildings, roads, land_use, elevation, to_water]
    strata: land_use
    protocols: [blocks, paper]
    # model: random-forest      # with the next line, the lab's own model
    # neighbourhoods: []

  planting:
    do: heat-scenario
    model: model
    edits:
      - where: city/catchments.geojson
        only: [north-west, north-east]
        add: {trees: 20}
        instead_of: [grass]
      # - {where: park.geojson, becomes: {grass: 60, trees: 40}, set: {buildings: 0, roads: 0}}
    zones: city/catchments.geojson
