pmc_test(augment SOURCES augment_test.cpp placement_test.cpp LIBRARIES pmc::train)
add_dependencies(test_augment augment_app data_app eval_app sample_app train_app)
