find_package(Catch2 REQUIRED)

add_library(pmc_test_support STATIC support/main.cpp support/scratch.cpp)
target_link_libraries(pmc_test_support PUBLIC pmc::kernels Catch2::Catch2 nlohmann_json::nlohmann_json)
target_compile_definitions(pmc_test_support PUBLIC PMC_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
# Tests spend their time in the libraries, and assertion macros are slow to optimise.
target_compile_options(pmc_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O0>)
target_precompile_headers(pmc_test_support PRIVATE ${PMC_COMMON_HEADERS} <nlohmann/json.hpp> support/catch.hpp)
set_property(SOURCE support/main.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)

# pmc_test(NAME SOURCES ... LIBRARIES ... [PARTS ...]) is the program test_NAME, and a CTest test of that name. Each of
# PARTS is a tag, whose cases become a test of their own, NAME_TAG. Exit status 77 means skipped.
function(pmc_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;PARTS")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE pmc_test_support ${arg_LIBRARIES})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  target_precompile_headers(test_${name} REUSE_FROM pmc_test_support)
  pmc_unite(test_${name})
  set(rest "")
  foreach(tag ${arg_PARTS})
    add_test(NAME ${name}_${tag} COMMAND test_${name} [${tag}])
    string(APPEND rest "~[${tag}]")
  endforeach()
  add_test(NAME ${name} COMMAND test_${name} ${rest})
  list(TRANSFORM arg_PARTS PREPEND ${name}_)
  # The reference loops' idle threads would spin on the core that the next test needs.
  set_tests_properties(${name} ${arg_PARTS} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()
set_property(SOURCE support/scratch.cpp PROPERTY COMPILE_DEFINITIONS PMC_SOURCE="${PROJECT_SOURCE_DIR}")
string(FIND "${CMAKE_CXX_FLAGS}" -fsanitize= sanitizer_at)
target_compile_definitions(pmc_test_support PUBLIC PMC_SANITIZED=$<NOT:$<EQUAL:${sanitizer_at},-1>>)

add_subdirectory(engine)
add_subdirectory(ops)
add_subdirectory(train)
add_subdirectory(apps)
add_subdirectory(fuzz)

add_test(NAME install COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
                              "-DFLAGS=${CMAKE_CXX_FLAGS}" -DWORK=${PROJECT_BINARY_DIR}/test/installed
                              -P ${CMAKE_CURRENT_SOURCE_DIR}/install/check.cmake)
add_test(NAME unusable_nvcc COMMAND ${CMAKE_COMMAND} --fresh -S ${PROJECT_SOURCE_DIR} -B unusable_nvcc -DPMC_ENGINE_ONLY=ON
                                    -DCMAKE_CUDA_COMPILER=${CMAKE_CURRENT_SOURCE_DIR}/install/refusing_nvcc.sh)
set_tests_properties(unusable_nvcc PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}${CMAKE_CXX_COMPILER_ARG1}"
                     PASS_REGULAR_EXPRESSION "cannot be built.*unsupported GNU version.*-DPMC_CUDA=OFF.*incomplete")
# Never built here. It gives the examples entries in compile_commands.json, for clang-tidy.
file(GLOB examples ${PROJECT_SOURCE_DIR}/docs/examples/*.cpp)
add_library(examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples PRIVATE pmc::pmc)
add_subdirectory(library)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(train/augment)
add_subdirectory(train/data)
add_subdirectory(train/eval)

# These ask which optional libraries the build has.
foreach(test data eval)
  target_compile_definitions(test_${test} PRIVATE $<TARGET_PROPERTY:pmc_train,COMPILE_DEFINITIONS>)
endforeach()
