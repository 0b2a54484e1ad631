# The Austin study: which classifier and which layers map Local Climate Zones best.
# Paths are relative to this file. As they stand, they fit the synthetic city of `uhiscale demo`.
version: 1
title: The Austin study's experiments

steps:
  scenes:
    do: landsat
    paths: city/scenes
  lidar:
    do: buildings
    path: city/footprints.gpkg
    height: HEIGHT
    storeys: FLOORS
  height:
    do: calculate
    formula: lidar.height
  block_height:
    do: raster
    path: city/block_height.tif
    kind: quantity
  gmis:
    do: raster
    path: city/gmis.tif
    product: gmis
  nlcd:
    do: raster
    path: city/impervious.tif
    product: nlcd-impervious

  classifiers:
    do: lcz-classifiers           # the paper's ten, unless `models` lists others
    layers: [scenes]
    protocols: [polygons, paper]
    <<: &shared
      training: city/training.kml
      repeats: 2                  # for a first look; the paper has 20
      epochs: 1                   # for a first look; delete it to train the networks in full
    # trials: 100                 # searches for the layers of the `ann`, as the paper did

  layers:
    <<: *shared
    do: lcz-layers
    models: [random-forest, paper-cnn]
    sets:
      Landsat: [scenes]
      with height: [scenes, height]
      with GMIS: [scenes, gmis]
      with both: [scenes, height, gmis]
      with block height and GMIS: [scenes, block_height, gmis]
      with height and NLCD: [scenes, height, nlcd]

  importance:
    <<: *shared
    do: lcz-importance
    models: [random-forest, paper-cnn]
    layers: [scenes, height, gmis]

  forest:
    <<: *shared
    do: lcz
    model: random-forest
    layers: [scenes, height, gmis]
    protocols: [polygons, paper]

  network:
    <<: *shared
    do: lcz
    model: paper-cnn
    layers: [scenes, height, gmis]

  agreement:
    do: lcz-compare               # or a map of the LCZ Generator, from a `raster` step
    maps: [forest, network]
