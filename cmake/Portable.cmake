# For a wheel that runs on other machines: what it takes from this one, and the licences that come with that.

# A distribution's libtiff links libjbig, which is under the GPL. So the archive is linked, without that codec.
find_package(PkgConfig REQUIRED)
pkg_check_modules(tiff REQUIRED libtiff-4)
find_library(tiff_archive libtiff.a REQUIRED)
list(REMOVE_ITEM tiff_STATIC_LIBRARIES tiff jbig)
add_library(wavefold_tiff_parts STATIC src/io/tiff/archive_stderr.cpp src/io/tiff/jbig_absent.cpp)
add_library(TIFF::TIFF INTERFACE IMPORTED)
target_link_libraries(TIFF::TIFF INTERFACE -Wl,--undefined=TIFFInitJBIG,--wrap=stderr,--undefined=__wrap_stderr
                                           wavefold_tiff_parts ${tiff_archive} ${tiff_STATIC_LIBRARIES})
set(TIFF_FOUND ON)

# GDAL would bring a hundred libraries, some under the GPL.
set(CMAKE_DISABLE_FIND_PACKAGE_GDAL ON)

# Where the extra wavefold[cuda] puts cuFFT, as seen from the module.
set(CMAKE_INSTALL_RPATH $ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)

foreach(package libcli11-dev libdeflate-dev libfmt-dev libjpeg-dev liblerc-dev liblzma-dev libpugixml-dev libstb-dev libtiff-dev
                libwebp-dev libzstd-dev nlohmann-json3-dev gemmi-dev tao-pegtl-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  string(REPLACE -dev .txt name ${package})
  install(FILES ${notice} RENAME ${name} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endforeach()
