find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS bindings/arrays.cpp bindings/compare_maps.cpp bindings/compare_poses.cpp
                    bindings/deconvolution.cpp bindings/holography.cpp bindings/light_sheet.cpp bindings/module.cpp
                    bindings/offsets.cpp bindings/scattered.cpp)
wavefold_configure(_core)
wavefold_compile_by_folder(_core)
target_link_libraries(_core PRIVATE wavefold)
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
file(MAKE_DIRECTORY ${package}/distributed)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/wavefold wavefold/*.py wavefold/*.pyi
     wavefold/distributed/*.py)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/wavefold/${source} ${package}/${source} SYMBOLIC COPY_ON_ERROR)
endforeach()
