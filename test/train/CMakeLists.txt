add_library(pmc_test_runs STATIC tiny_run.cpp)
target_link_libraries(pmc_test_runs PUBLIC pmc_test_support pmc::train)

pmc_test(train SOURCES schedule_test.cpp settings_test.cpp step_test.cpp trainer_test.cpp vgg_file_test.cpp
         LIBRARIES pmc_test_runs pmc_test_ops)
