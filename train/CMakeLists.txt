pmc_library(train json.cpp model_file.cpp parallel.cpp replay.cpp settings.cpp step.cpp weight_average.cpp
            workers.cpp)
target_link_libraries(pmc_train PUBLIC pmc::layers PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_precompile_headers(pmc_train PRIVATE <nlohmann/json.hpp>)
pmc_public_header(pmc.hpp)

# All of the libraries, under the name that users link.
add_library(pmc_pmc INTERFACE)
target_link_libraries(pmc_pmc INTERFACE pmc::train)
pmc_export(pmc)

add_subdirectory(image)
add_subdirectory(data)
add_subdirectory(run)
add_subdirectory(sample)
add_subdirectory(augment)
add_subdirectory(eval)
pmc_unite(pmc_train)
