# A program outside the project, built against the installed package.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
find_package(wavefold REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE wavefold::wavefold wavefold::io)
