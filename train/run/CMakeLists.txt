find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

target_sources(pmc_train PRIVATE checkpoint.cpp divergence.cpp event_records.cpp feeder.cpp forecast.cpp journal.cpp
               memory_budget.cpp phase_runner.cpp run_folder.cpp schedule.cpp scorer.cpp starting_weights.cpp trainer.cpp
               training.cpp training_data.cpp validation.cpp vgg_file.cpp)
target_include_directories(pmc_train SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
