# Installs the libraries, the headers and the CMake package.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wavefold)
install(TARGETS wavefold wavefold_io wavefold_workflows EXPORT wavefold-targets)
install(DIRECTORY include/wavefold TYPE INCLUDE)
install(EXPORT wavefold-targets NAMESPACE wavefold:: DESTINATION ${package_dir})
configure_package_config_file(cmake/wavefold-config.cmake.in wavefold-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(wavefold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/wavefold-config.cmake ${PROJECT_BINARY_DIR}/wavefold-config-version.cmake
        DESTINATION ${package_dir})
