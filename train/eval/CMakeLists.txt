find_package(Eigen3 3.4 REQUIRED NO_MODULE)

target_sources(pmc_train PRIVATE detections.cpp distances.cpp inception.cpp inception_file.cpp miss_rate.cpp
               miss_rate_report.cpp quality.cpp quality_report.cpp)
# Eigen is all headers, so the installed library does not depend on it.
target_link_libraries(pmc_train PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
