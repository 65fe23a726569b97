find_package(CLI11 REQUIRED)

add_library(pmc_program STATIC program.cpp)
target_link_libraries(pmc_program PUBLIC pmc::train CLI11::CLI11 nlohmann_json::nlohmann_json)
target_precompile_headers(pmc_program PRIVATE ${PMC_COMMON_HEADERS} <print> <CLI/CLI.hpp> <nlohmann/json.hpp>)
# The programs spend their time in the libraries, and CLI11 is slow to optimise.
target_compile_options(pmc_program PUBLIC -O1)
set_property(SOURCE program.cpp PROPERTY COMPILE_DEFINITIONS PMC_VERSION="${PROJECT_VERSION}")

add_custom_target(programs)

# The program pmc_NAME from NAME.cpp. Its target is NAME_app, since pmc_train is the library's. The tests link
# NAME_main once more, with the emulator.
function(pmc_program name)
  add_library(${name}_main OBJECT ${name}.cpp)
  target_link_libraries(${name}_main PUBLIC pmc_program ${ARGN})
  target_precompile_headers(${name}_main REUSE_FROM pmc_program)
  add_executable(${name}_app)
  set_target_properties(${name}_app PROPERTIES OUTPUT_NAME pmc_${name})
  target_link_libraries(${name}_app PRIVATE ${name}_main)
  add_dependencies(programs ${name}_app)
  if(PMC_INSTALL)
    install(TARGETS ${name}_app)
  endif()
endfunction()

pmc_program(bench pmc_timing)
pmc_program(augment)
pmc_program(data)
pmc_program(eval)
pmc_program(sample)
pmc_program(train pmc_ranks)
