# Helpers for this project's own targets.

set(WAVEFOLD_MENU_PARTS 6)

if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)
  set(WAVEFOLD_INSTALL_SHARED DESTINATION ${SKBUILD_DATA_DIR}/lib COMPONENT wheel)
else()
  set(WAVEFOLD_INSTALL_SHARED DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

# Include paths, definitions and warnings. A front sees only the public headers.
function(wavefold_configure_front target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only>)
  set(werror $<BOOL:${WAVEFOLD_WERROR}>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>) # it misreads std::string
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;$<${werror}:-Werror>>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xfatbin=-compress-all>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,${werror}>:--Werror=all-warnings>")
endfunction()

# The same with the private headers.
function(wavefold_configure target)
  wavefold_configure_front(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE WAVEFOLD_MENU_PARTS=${WAVEFOLD_MENU_PARTS})
endfunction()

# Most of a source's compile time goes to the standard headers, so those of a folder are compiled as one.
function(wavefold_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WAVEFOLD_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    string(MAKE_C_IDENTIFIER "in_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Compiles sources once more, with one definition and some flags, into the library.
function(wavefold_add_variant name)
  cmake_parse_arguments(PARSE_ARGV 1 variant "" "DEFINE" "SOURCES;FLAGS")
  add_library(${name} OBJECT ${variant_SOURCES})
  wavefold_configure(${name})
  target_compile_definitions(${name} PRIVATE ${variant_DEFINE})
  target_compile_options(${name} PRIVATE ${variant_FLAGS})
  target_sources(wavefold PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

# Vector code: once for each instruction set. It is always optimised, so that what it takes from shared
# headers is inlined and no copy with wide instructions is left for the linker to pick.
function(wavefold_add_vector_sources name)
  set(baseline "")
  set(avx2 -mavx2 -mfma)
  set(avx512 -mavx512f -mavx512dq -mfma)
  set(sets baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND sets avx2 avx512)
  endif()
  foreach(isa IN LISTS sets)
    wavefold_add_variant(${name}_${isa} SOURCES ${ARGN} DEFINE WAVEFOLD_ISA=${isa}
                         FLAGS -O2 -ffp-contract=fast -fno-math-errno -ftree-vectorize -Wno-psabi ${${isa}})
  endforeach()
endfunction()

# GPU kernels for the menu of lengths: once for each part of the menu.
function(wavefold_add_menu_sources name)
  if(WAVEFOLD_WITH_CUDA)
    math(EXPR last "${WAVEFOLD_MENU_PARTS} - 1")
    foreach(part RANGE ${last})
      wavefold_add_variant(${name}_${part} SOURCES ${ARGN} DEFINE WAVEFOLD_MENU_PART=${part})
    endforeach()
  endif()
endfunction()
