# CUDA, libtiff and GDAL are optional: what they serve is left out when they are missing.
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt 9 REQUIRED CONFIG)
find_package(pugixml 1.11 REQUIRED CONFIG)
find_package(CLI11 2.1 REQUIRED CONFIG)
find_package(nlohmann_json 3.9 REQUIRED CONFIG)
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb REQUIRED)

if(WAVEFOLD_PORTABLE)
  include(cmake/Portable.cmake)
else()
  find_package(TIFF 4.1 QUIET)
endif()
find_package(GDAL QUIET CONFIG) # from 3.5 on; it would take a version for the only one allowed

if(NOT TIFF_FOUND)
  message(STATUS "wavefold: TIFF is left out; it needs libtiff-dev")
endif()
if(NOT GDAL_FOUND)
  message(STATUS "wavefold: the plug-in for radar and map rasters is left out; it needs libgdal-dev")
endif()
