# For a wheel that runs on other machines. WAVEFOLD_PORTABLE is the folder in which scripts/build-wheel has put
# the compiler and the libraries.

find_package(TIFF REQUIRED)
# GDAL would bring a hundred libraries, some under the GPL.
set(CMAKE_DISABLE_FIND_PACKAGE_GDAL ON)

# An old distribution's C++ library lacks parts of C++20.
add_link_options(-static-libstdc++)

# Where the extra wavefold[cuda] puts cuFFT, as seen from the module.
set(CMAKE_INSTALL_RPATH $ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)

install(DIRECTORY ${WAVEFOLD_PORTABLE}/notices/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
