cmake_minimum_required(VERSION 4.4)
project(pmc_examples LANGUAGES CXX)

find_package(pmc 0.2 REQUIRED)

add_executable(paint paint.cpp)
target_link_libraries(paint PRIVATE pmc::pmc)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE pmc::pmc)

add_executable(denoise denoise.cpp)
target_link_libraries(denoise PRIVATE pmc::engine)
