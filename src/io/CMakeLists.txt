add_library(wavefold_io STATIC
    added_formats.cpp axes.cpp band_file.cpp bigstitcher.cpp external.cpp extras.cpp file.cpp literals.cpp
  netcdf_writer.cpp npy.cpp number_table.cpp output_set.cpp pictures.cpp project_views.cpp raw.cpp reader.cpp star.cpp
  stores.cpp system.cpp text_file.cpp views.cpp whole_images.cpp writer.cpp xml.cpp cryo/em.cpp cryo/gzip.cpp cryo/model.cpp
  cryo/mrc_read.cpp cryo/mrc_write.cpp cryo/tilts.cpp cryo/tilts_star.cpp
  geo/load.cpp geo/netcdf.cpp geo/reader.cpp geo/sources.cpp holo/config.cpp holo/ohc.cpp holo/pairs.cpp
  holo/streams.cpp)
add_library(wavefold::io ALIAS wavefold_io)
set_target_properties(wavefold_io PROPERTIES EXPORT_NAME io)
wavefold_configure(wavefold_io)
target_link_libraries(wavefold_io PUBLIC wavefold PRIVATE ZLIB::ZLIB pugixml::pugixml
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(wavefold_io SYSTEM PRIVATE ${STB_INCLUDE_DIR})
# Programs find the GDAL plug-in through their run path.
target_link_options(wavefold_io INTERFACE
  $<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}>)

if(GDAL_FOUND)
  add_library(wavefold_gdal MODULE geo/gdal_entry.cpp geo/gdal_read.cpp geo/gdal_whole.cpp geo/gdal_write.cpp)
  wavefold_configure(wavefold_gdal)
  target_link_libraries(wavefold_gdal PRIVATE GDAL::GDAL)
  target_link_options(wavefold_gdal PRIVATE LINKER:--no-undefined)
  set_target_properties(wavefold_gdal PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                        CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
  wavefold_compile_by_folder(wavefold_gdal)
  add_dependencies(wavefold_io wavefold_gdal)
  if(SKBUILD)
    install(TARGETS wavefold_gdal LIBRARY DESTINATION wavefold COMPONENT wheel)
  else()
    install(TARGETS wavefold_gdal LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endif()

if(TIFF_FOUND)
  target_sources(wavefold_io PRIVATE
    tiff/folder.cpp tiff/handle.cpp tiff/imagej.cpp tiff/pages.cpp tiff/read.cpp tiff/tifffile.cpp tiff/write.cpp
    tiff/ome.cpp tiff/ome_optics.cpp)
  target_link_libraries(wavefold_io PRIVATE TIFF::TIFF)
else()
  target_sources(wavefold_io PRIVATE tiff/absent.cpp)
endif()
if(GEMMI_INCLUDE_DIR)
  target_sources(wavefold_io PRIVATE cryo/gemmi.cpp)
  set_source_files_properties(cryo/gemmi.cpp PROPERTIES COMPILE_OPTIONS -std=c++17)
  target_include_directories(wavefold_io SYSTEM PRIVATE ${GEMMI_INCLUDE_DIR})
else()
  target_sources(wavefold_io PRIVATE cryo/gemmi_absent.cpp)
endif()
wavefold_compile_by_folder(wavefold_io)
set_source_files_properties(pictures.cpp cryo/gemmi.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # all of stb, and of gemmi
