# What find_package(pmc) reads, the manual, and the packages that `cpack` makes.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pmc)
configure_file(cmake/pmc-config.cmake.in pmc-config.cmake @ONLY)
write_basic_package_version_file(pmc-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pmc-config.cmake ${PROJECT_BINARY_DIR}/pmc-config-version.cmake
        DESTINATION ${package_folder})
install(EXPORT pmc-engine-targets NAMESPACE pmc:: DESTINATION ${package_folder})
if(NOT PMC_ENGINE_ONLY)
  install(EXPORT pmc-targets NAMESPACE pmc:: DESTINATION ${package_folder})
endif()

if(PROJECT_IS_TOP_LEVEL)
  install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
  install(DIRECTORY docs TYPE DOC)

  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME pmc-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_VENDOR pmc)
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  include(CPack)
endif()
