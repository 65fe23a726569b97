pmc_library(engine
  adam.cpp autograd.cpp control_groups.cpp convert.cpp device_choice.cpp executable.cpp file.cpp graph.cpp parameter.cpp
  parameter_store.cpp plan.cpp random.cpp ranks.cpp safetensors.cpp shape.cpp threads.cpp
  ops/boxes.cpp ops/building.cpp ops/losses.cpp ops/pictures.cpp ops/pointwise.cpp ops/spatial.cpp ops/state.cpp ops/views.cpp
  ops/weighted.cpp
  passes/fuse.cpp passes/inject.cpp passes/simplify.cpp
  planner/dependencies.cpp planner/memory.cpp planner/merging.cpp planner/placement.cpp planner/recomputing.cpp
  backends/cpu_device.cpp backends/host_device.cpp backends/reference_device.cpp)
target_link_libraries(pmc_engine PUBLIC pmc::kernels
                      PRIVATE OpenMP::OpenMP_CXX $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
pmc_unite(pmc_engine)
pmc_public_header(engine.hpp)

add_subdirectory(backends)
