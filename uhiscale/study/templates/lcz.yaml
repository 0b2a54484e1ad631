# Local Climate Zones from Landsat, building footprints and imperviousness.
# Paths are relative to this file. As they stand, they fit the synthetic city of `uhiscale demo`.
version: 1
title: Local Climate Zones

# Without a grid, the scenes give it. To map one city only:
# grid: {outline: city.gpkg, resolution: 30}

steps:
  scenes:
    do: landsat
    paths: city/scenes          # products, archives or folders of them
    # composite: season         # merges many scenes into four seasons

  height:
    do: buildings
    path: city/footprints.gpkg
    height: HEIGHT              # the attribute in metres
    storeys: FLOORS             # used where the height is missing

  sealed:
    do: raster
    path: city/impervious.tif
    product: nlcd-impervious    # or gmis; leave out for any other raster

  lcz:
    do: lcz
    layers: [scenes, height, sealed]
    training: city/training.kml # WUDAPT KML or KMZ, any vector file, or a label raster
