# The library and the module need only threads. What any other library serves is left out when it is missing.
find_package(Threads REQUIRED)

find_package(TIFF 4.1 QUIET)
find_package(ZLIB QUIET)
find_package(pugixml 1.11 QUIET CONFIG)
find_package(GDAL QUIET CONFIG) # from 3.5 on; it would take a version for the only one allowed
find_package(CLI11 2.1 QUIET CONFIG)
find_package(nlohmann_json 3.9 QUIET CONFIG)
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)

function(wavefold_note_missing found feature package)
  if(NOT ${found})
    message(STATUS "wavefold: ${feature} is left out; it needs ${package}")
  endif()
endfunction()
wavefold_note_missing(TIFF_FOUND "TIFF" libtiff-dev)
wavefold_note_missing(pugixml_FOUND "XML (OME-TIFF, BigStitcher)" libpugixml-dev)
wavefold_note_missing(ZLIB_FOUND "gzip (compressed MRC and EM files)" zlib1g-dev)
wavefold_note_missing(GDAL_FOUND "the plug-in for radar and map rasters" libgdal-dev)
wavefold_note_missing(CLI11_FOUND "the command" libcli11-dev)
wavefold_note_missing(nlohmann_json_FOUND "the command" nlohmann-json3-dev)
wavefold_note_missing(STB_INCLUDE_DIR "PNG, BMP and --plot" libstb-dev)
