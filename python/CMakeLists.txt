find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(bindings
  arrays.cpp calls.cpp cluster.cpp distributed.cpp keywords.cpp module.cpp workflows.cpp
  compare/maps.cpp compare/matching.cpp compare/poses.cpp
  deconvolution/light_sheet.cpp deconvolution/psfs.cpp deconvolution/single_view.cpp
  holography/fields.cpp
  io/files.cpp io/python_formats.cpp
  offsets/dense.cpp offsets/distributed.cpp offsets/fields.cpp)
list(TRANSFORM bindings PREPEND bindings/)
if(SKBUILD_SABI_COMPONENT)
  set(stable_abi STABLE_ABI)
endif()
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${stable_abi} ${bindings})
wavefold_configure_front(_core)
wavefold_compile_by_folder(_core)
target_link_libraries(_core PRIVATE wavefold_cli wavefold_workflows)
# The plug-in for GDAL is found along these paths.
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_RPATH $ORIGIN/../../lib)
set_property(TARGET _core APPEND PROPERTY INSTALL_RPATH $ORIGIN)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # PyTorch and CuPy bring CUDA runtimes of their own, which must not be mixed up with ours.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core LIBRARY DESTINATION wavefold COMPONENT wheel EXCLUDE_FROM_ALL)
if(WAVEFOLD_PORTABLE)
  file(GLOB notice ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${notice} RENAME nanobind.txt DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endif()

# <build>/python is an importable copy of the package.
set(package ${PROJECT_BINARY_DIR}/python/wavefold)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/wavefold wavefold/*.py wavefold/*.pyi wavefold/*.yaml)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/wavefold/${source} ${package}/${source} SYMBOLIC COPY_ON_ERROR)
endforeach()
