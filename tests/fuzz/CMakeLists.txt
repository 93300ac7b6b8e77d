if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND TIFF_FOUND))
  message(FATAL_ERROR "WAVEFOLD_FUZZ needs Clang and libtiff; scripts/fuzz installs them")
endif()

# The parsers are compiled again with sanitizers, and without the engine or the GDAL plug-in.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE io CONFIGURE_DEPENDS ${src}/io/*.cpp)
list(FILTER io EXCLUDE REGEX "(absent|/gdal_[a-z]+|/band_file)\\.cpp$")
set(others array control_groups devices elements gpu_absent memory numbers options parallel system text value)
list(TRANSFORM others REPLACE ".+" "${src}/core/\\0.cpp")
list(APPEND others ${src}/workflows/compare/particle_blocks.cpp ${src}/workflows/compare/pose_table.cpp
                   ${src}/workflows/selection.cpp ${src}/compare/poses.cpp)
add_executable(wavefold_fuzz fuzz.cpp ${io} ${others})
wavefold_configure(wavefold_fuzz)
target_compile_definitions(wavefold_fuzz PRIVATE
  _GLIBCXX_ASSERTIONS WAVEFOLD_VERSION="${PROJECT_VERSION}")
target_include_directories(wavefold_fuzz SYSTEM PRIVATE ${STB_INCLUDE_DIR} ${GEMMI_INCLUDE_DIR})
target_link_libraries(wavefold_fuzz PRIVATE
  TIFF::TIFF ZLIB::ZLIB pugixml::pugixml nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

set(sanitize -fsanitize=fuzzer,address,undefined)
target_compile_options(wavefold_fuzz PRIVATE ${sanitize} -fno-sanitize-recover=all -gline-tables-only
  -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ignored.txt -ffunction-sections -Wno-unused-function)
# The functions that would need the engine are never called, so the linker drops them.
target_link_options(wavefold_fuzz PRIVATE ${sanitize} LINKER:--gc-sections,-z,start-stop-gc)

# Two units of about equal weight: most of the time goes to instrumenting the standard library's templates.
set_target_properties(wavefold_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${io} PROPERTIES UNITY_GROUP first)
list(FILTER io INCLUDE REGEX "/io/tiff/")
set_source_files_properties(fuzz.cpp ${io} ${others} PROPERTIES UNITY_GROUP second)
set_source_files_properties(${src}/io/cryo/gemmi.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -std=c++17)
