# The Meihekou study: from scenes of two years to land cover and the heat island in 2030.
# Paths are relative to this file. As they stand, they fit the synthetic city of `uhiscale demo`.
version: 1
title: The heat island in 2030

steps:
  scenes_2012: {do: landsat, paths: city/past_scenes}
  scenes_2019: {do: landsat, paths: city/scenes, months: [4]}

  cover_2012: &cover
    do: land-cover
    layers: [scenes_2012]
    training: city/cover_training_2012.geojson
    names: {1: built, 2: cropland, 3: woodland, 4: scrub, 5: water}
  cover_2019:
    <<: *cover
    layers: [scenes_2019]
    training: city/cover_training.geojson
    validation: city/cover_validation.geojson

  lst: {do: lst, scenes: [scenes_2012, scenes_2019], method: mono-window, by: year}

  cover_2030:
    do: land-change
    covers: {2012: cover_2012, 2019: cover_2019}
    to: 2030
    forbidden: [water > any]
    runs: 5                     # seeds of the automaton, for the spread of the forecast

  model:
    do: heat-model
    temperature: lst
    cover: cover_2019
    grid: 2km                   # or `window: 1km` for a map at full resolution

  models:
    do: heat-compare
    model: model
    protocols: [blocks, paper]

  heat_2030:
    do: heat-forecast
    model: model
    cover: cover_2030
    zones: city/catchments.geojson
