# One file that a user can copy into Fiji: it carries its own C++ and CUDA runtimes, and shows only its C functions.
# JNA unloads libraries, but this one's threads outlive any call, so it stays (nodelete).
add_library(wavefold_fiji SHARED interface.cpp)
wavefold_configure_front(wavefold_fiji)
target_link_libraries(wavefold_fiji PRIVATE wavefold)
target_link_options(wavefold_fiji PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(wavefold_fiji PROPERTIES OUTPUT_NAME FourierConvolutionCUDALib
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

set(legacy ${PROJECT_BINARY_DIR}/lib/libConvolution3D_fftCUDAlib.so)
add_custom_command(TARGET wavefold_fiji POST_BUILD BYPRODUCTS ${legacy}
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:wavefold_fiji> ${legacy})

install(PROGRAMS $<TARGET_FILE:wavefold_fiji> ${legacy} ${WAVEFOLD_INSTALL_SHARED})
