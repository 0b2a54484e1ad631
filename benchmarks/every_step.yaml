# Every kind of step on a synthetic city, with its defaults where it has them. No networks.
grid: {like: CITY/truth.tif}
steps:
  scenes: {do: landsat, paths: CITY/scenes}
  height: {do: raster, path: CITY/height.tif, kind: quantity}
  sealed: {do: raster, path: CITY/impervious.tif, product: nlcd-impervious}
  elevation: {do: raster, path: CITY/elevation.tif, kind: quantity}
  earlier: {do: raster, path: CITY/cover_2005.tif, kind: classes}
  before: {do: raster, path: CITY/cover_2012.tif, kind: classes}
  latest: {do: raster, path: CITY/cover_2019.tif, kind: classes}

  raster: {do: raster, path: CITY/elevation.tif, kind: quantity, save: true}
  landsat: {do: landsat, paths: CITY/scenes, bands: [red, nir], composite: all, save: true}
  calculate: {do: calculate, formula: height * sealed / 100, save: true}
  reclassify: {do: reclassify, layer: latest, rules: {2..5: 2}, save: true}
  focal: {do: focal, layer: elevation, size: 990m, stats: [mean, std], save: true}
  terrain: {do: terrain, elevation: elevation, save: true}
  distance: {do: distance, cover: latest, classes: 5, save: true}
  buildings: {do: buildings, path: CITY/footprints.gpkg, height: HEIGHT, storeys: FLOORS}
  polygons: {do: polygons, path: CITY/catchments.geojson, field: name}
  lines: {do: lines, path: CITY/roads.geojson}

  lcz: {do: lcz, layers: &layers [scenes, height, sealed], training: &areas CITY/training.kml}
  lcz-apply: {do: lcz-apply, layers: *layers, model: results/lcz/model.npz}
  lcz-map: {do: lcz-map, path: CITY/truth.tif}
  lcz-compare: {do: lcz-compare, maps: [lcz, lcz-map]}
  lcz-classifiers:
    {do: lcz-classifiers, layers: *layers, training: *areas, models: [extra-trees, naive-bayes], maps: false}
  lcz-layers: {do: lcz-layers, sets: {scenes: [scenes], all: *layers}, training: *areas}
  lcz-importance: {do: lcz-importance, layers: *layers, training: *areas}

  lst: {do: lst, scenes: scenes}
  heat-island: {do: heat-island, temperature: lst, cover: lcz, zones: &zones CITY/catchments.geojson}
  metrics: {do: metrics, cover: latest}

  segments: {do: segments, layers: [landsat]}
  land-cover: {do: land-cover, layers: [landsat], training: CITY/cover_training.geojson}
  suitability:
    do: suitability
    cover: latest
    names: &names {1: built, 2: cropland, 3: woodland, 4: scrub, 5: water}
    classes: [woodland]
    drivers: [elevation, distance]
  land-change: {do: land-change, covers: {2012: before, 2019: latest}, names: *names, drivers: [elevation], to: 2030}
  validate-change: {do: validate-change, start: earlier, observed: latest, simulated: before}

  heat-model: {do: heat-model, temperature: lst, cover: latest, names: *names}
  heat-compare: {do: heat-compare, model: heat-model}
  heat-scenario: {do: heat-scenario, model: heat-model, edits: {where: *zones, only: north-west, add: {woodland: 20}}}
  heat-forecast: {do: heat-forecast, model: heat-model, cover: land-change}

  transect: {do: transect, tracks: CITY/ride.gpx, loggers: CITY/logger.csv, cover: latest}
