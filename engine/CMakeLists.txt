pmc_library(engine
  adam.cpp autograd.cpp control_groups.cpp convert.cpp device_choice.cpp executable.cpp file.cpp graph.cpp parameter.cpp
  parameter_store.cpp plan.cpp random.cpp ranks.cpp safetensors.cpp shape.cpp
  ops/boxes.cpp ops/building.cpp ops/losses.cpp ops/pictures.cpp ops/pointwise.cpp ops/spatial.cpp ops/state.cpp ops/views.cpp
  ops/weighted.cpp
  passes/fuse.cpp passes/inject.cpp passes/simplify.cpp
  planner/dependencies.cpp planner/memory.cpp planner/merging.cpp planner/placement.cpp planner/recomputing.cpp
  backends/host_device.cpp backends/reference_device.cpp)
target_link_libraries(pmc_engine PUBLIC pmc::kernels PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
pmc_public_header(engine.hpp)

target_sources(pmc_engine PRIVATE threads.cpp backends/cpu_device.cpp)
target_link_libraries(pmc_engine PRIVATE OpenMP::OpenMP_CXX)

target_sources(pmc_engine PRIVATE backends/cuda_choices.cpp backends/cuda_lanes.cpp)
# Choices that were checked for one version of the kernels say nothing of another.
file(GLOB cuda_sources ${PROJECT_SOURCE_DIR}/kernels/cuda/* ${PROJECT_SOURCE_DIR}/kernels/ops/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cuda_sources})
set(version "${CMAKE_CUDA_COMPILER_VERSION} ${CMAKE_CUDA_ARCHITECTURES}")
foreach(source ${cuda_sources})
  file(SHA1 ${source} hash)
  string(SHA1 version "${version} ${hash}")
endforeach()
set_property(SOURCE backends/cuda_choices.cpp PROPERTY COMPILE_DEFINITIONS PMC_KERNELS_VERSION="${version}")
if(PMC_HAS_CUDA)
  target_sources(pmc_engine PRIVATE backends/cuda_device.cpp backends/cuda_model.cpp)
  target_include_directories(pmc_engine SYSTEM PRIVATE ${PMC_CUDA_INCLUDES})
else()
  target_sources(pmc_engine PRIVATE backends/cuda_absent.cpp)
endif()
