if(SKBUILD)
  set(destination DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
else()
  set(destination DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()

if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  install(PROGRAMS absent.sh RENAME wavefold ${destination})
  return()
endif()

add_executable(wavefold_command
  arguments.cpp
  chart.cpp
  compare/align_command.cpp
  compare/average_command.cpp
  compare/compare_command.cpp
  compare/demo.cpp
  compare/fsc_command.cpp
  compare/fsc_report.cpp
  compare/maps.cpp
  compare/match_command.cpp
  compare/options.cpp
  compare/particles.cpp
  compare/pose_table.cpp
  convolve_command.cpp
  deconvolve_command.cpp
  deconvolve_demo.cpp
  demo_command.cpp
  deskew_command.cpp
  figure.cpp
  holo/convert_command.cpp
  holo/demo.cpp
  holo/focus_command.cpp
  holo/input.cpp
  holo/options.cpp
  holo/output.cpp
  holo/plot.cpp
  holo/propagate_command.cpp
  holo/reconstruct_command.cpp
  info_commands.cpp
  job.cpp
  main.cpp
  multiview_command.cpp
  offsets/command.cpp
  offsets/demo.cpp
  offsets/images.cpp
  offsets/plot.cpp
  offsets/products.cpp
  offsets/settings.cpp
  output_stack.cpp
  progress.cpp
  projection.cpp
  psf_command.cpp
  psf_source.cpp
  series.cpp
  skew.cpp
  svg.cpp
  values.cpp
  view_sets.cpp)
set_target_properties(wavefold_command PROPERTIES OUTPUT_NAME wavefold INSTALL_RPATH_USE_LINK_PATH ON
                      BUILD_RPATH $ORIGIN/../lib)
set_property(TARGET wavefold_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
wavefold_configure(wavefold_command)
target_link_libraries(wavefold_command PRIVATE wavefold_io CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)

# Only these touch voxels. The others shuffle options and reports, and compile in half the time unoptimised.
wavefold_compile_by_folder(wavefold_command)
set_source_files_properties(offsets/command.cpp offsets/images.cpp offsets/settings.cpp PROPERTIES UNITY_GROUP in_)
set_source_files_properties(compare/demo.cpp compare/fsc_command.cpp compare/maps.cpp deconvolve_demo.cpp figure.cpp
                            holo/demo.cpp holo/plot.cpp info_commands.cpp offsets/demo.cpp offsets/plot.cpp
                            offsets/products.cpp output_stack.cpp projection.cpp PROPERTIES UNITY_GROUP voxels)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/wavefold_command.dir/Unity/unity_in__cxx.cxx
                            ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/wavefold_command.dir/Unity/unity_in_compare_cxx.cxx
                            ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/wavefold_command.dir/Unity/unity_in_holo_cxx.cxx
                            PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS wavefold_command RUNTIME ${destination})
