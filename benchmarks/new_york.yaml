# Cover from NDVI in 1988 and 1999, and the heat of 2010. Only lst_2010 sees that year.
grid: {outline: DATA/new-york/nyc_boroughs}
steps:
  scenes_1988: {do: landsat, paths: DATA/new-york, end: 1990-01-01, indices: ndvi}
  scenes_1999: {do: landsat, paths: DATA/new-york, start: 1999-01-01, end: 2000-01-01, indices: ndvi}
  scenes_2010: {do: landsat, paths: DATA/new-york, start: 2010-01-01}
  ndvi_1988: {do: calculate, formula: scenes_1988.ndvi}
  ndvi_1999: {do: calculate, formula: scenes_1999.ndvi}
  cover_1988: {do: reclassify, layer: ndvi_1988, rules: &classes {..0: 1, 0..0.2: 2, 0.2..0.5: 3, 0.5..: 4}}
  cover_1999: {do: reclassify, layer: ndvi_1999, rules: *classes}
  lst_1999: {do: lst, scenes: scenes_1999}
  lst_2010: {do: lst, scenes: scenes_2010}
  cover_2010:
    do: land-change
    covers: {1988: cover_1988, 1999: cover_1999}
    names: &names {1: water, 2: built, 3: mixed, 4: green}
    to: 2010
  model: {do: heat-model, temperature: lst_1999, cover: cover_1999, names: *names}
  heat_2010: {do: heat-forecast, model: model, cover: cover_2010}
