# The command as a library, which the native program and the Python package's share.
add_library(wavefold_cli STATIC
  command.cpp console.cpp flags.cpp general.cpp
  compare/commands.cpp deconvolution/commands.cpp holography/commands.cpp offsets/commands.cpp)
wavefold_configure_front(wavefold_cli)
target_include_directories(wavefold_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(wavefold_cli PRIVATE wavefold_workflows CLI11::CLI11 Threads::Threads)
set_target_properties(wavefold_cli PROPERTIES UNITY_BUILD ${WAVEFOLD_UNITY} UNITY_BUILD_BATCH_SIZE 0)

if(NOT SKBUILD) # pip installs a command of its own, which can use readers that are written in Python
  add_executable(wavefold_command main.cpp)
  set_target_properties(wavefold_command PROPERTIES OUTPUT_NAME wavefold INSTALL_RPATH_USE_LINK_PATH ON
                        BUILD_RPATH $ORIGIN/../lib)
  set_property(TARGET wavefold_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
  wavefold_configure_front(wavefold_command)
  target_link_libraries(wavefold_command PRIVATE wavefold_cli)
  install(TARGETS wavefold_command)
endif()
