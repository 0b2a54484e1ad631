version: 1
title: As release 0.1.0 stored it
steps:
  ground: {do: raster, path: ground.tif, kind: quantity}
  classes: {do: reclassify, layer: ground, rules: {..0.5: 1, 0.5..: 2}, save: true}
  nearby: {do: focal, layer: ground, size: 90m, stats: [mean, max], save: true}
