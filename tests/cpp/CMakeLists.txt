find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(wavefold_tests blocks_test.cpp compare_test.cpp control_groups_test.cpp engine_test.cpp
               float16_test.cpp holography_test.cpp io_test.cpp offsets_test.cpp plans_test.cpp recycler_test.cpp
               sorting_test.cpp)
wavefold_configure(wavefold_tests)
wavefold_compile_by_folder(wavefold_tests)
target_compile_options(wavefold_tests PRIVATE -O1)
target_link_libraries(wavefold_tests PRIVATE wavefold_io GTest::gtest_main)
gtest_discover_tests(wavefold_tests DISCOVERY_MODE PRE_TEST)

# The C++ front of the tests that compare all fronts.
add_executable(wavefold_workflow_calls workflow_calls.cpp)
wavefold_configure_front(wavefold_workflow_calls)
target_compile_options(wavefold_workflow_calls PRIVATE -O0)
target_link_libraries(wavefold_workflow_calls PRIVATE wavefold::workflows)
set_target_properties(wavefold_workflow_calls PROPERTIES BUILD_RPATH $ORIGIN/../lib)

# What takes libtiff's place where that is missing must compile here too.
add_library(wavefold_without_tiff OBJECT ${PROJECT_SOURCE_DIR}/src/io/tiff/absent.cpp)
wavefold_configure(wavefold_without_tiff)

set(stage ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME Package.Installs COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${stage})
add_test(NAME Package.ServesAProgram
         COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${PROJECT_SOURCE_DIR}/tests/package ${stage}/user
                 --build-generator ${CMAKE_GENERATOR}
                 --build-options -DCMAKE_PREFIX_PATH=${stage} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                 --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure)
set_tests_properties(Package.Installs PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Package.ServesAProgram PROPERTIES FIXTURES_REQUIRED installed)
