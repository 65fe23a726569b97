# How a folder becomes a library.

# Headers are included as "pmc/FOLDER/NAME.hpp" here and once installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/pmc)
foreach(folder kernels engine layers train apps test bench)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/include/pmc/${folder} SYMBOLIC)
endforeach()

# Most files spend longer on these than on their own code, so each library compiles them once.
set(PMC_COMMON_HEADERS algorithm array chrono cmath filesystem format functional map memory optional ranges set span string
                       variant vector)
list(TRANSFORM PMC_COMMON_HEADERS REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")

# Gives pmc_NAME to users as pmc::NAME. The engine is exported apart, so that it can be found without the rest.
function(pmc_export name)
  add_library(pmc::${name} ALIAS pmc_${name})
  set_target_properties(pmc_${name} PROPERTIES EXPORT_NAME ${name})
  if(PMC_INSTALL AND name MATCHES "^(kernels|engine|cuda)$")
    install(TARGETS pmc_${name} EXPORT pmc-engine-targets)
  elseif(PMC_INSTALL)
    install(TARGETS pmc_${name} EXPORT pmc-targets)
  endif()
endfunction()

# One static library, pmc::NAME, from the calling folder.
function(pmc_library name)
  add_library(pmc_${name} STATIC ${ARGN})
  target_compile_features(pmc_${name} PUBLIC cxx_std_20)
  set_target_properties(pmc_${name} PROPERTIES OPTIMIZE_DEPENDENCIES ON)  # No library waits for nvcc.
  target_include_directories(pmc_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
                                                $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_precompile_headers(pmc_${name} PRIVATE ${PMC_COMMON_HEADERS})
  if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(pmc_${name} PROPERTIES SYSTEM ON)  # As when installed: the parent's warnings are not for us.
  endif()
  pmc_export(${name})
endfunction()

# The calling folder's header NAME is <pmc/NAME> to users. It is installed with all that it includes, and no other is.
function(pmc_public_header name)
  set(unread ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  file(CREATE_LINK ${unread} ${PROJECT_BINARY_DIR}/include/pmc/${name} SYMBOLIC)
  if(NOT PMC_INSTALL)
    return()
  endif()
  install(FILES ${name} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pmc)
  set(seen)
  while(unread)
    list(POP_FRONT unread file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} headers REGEX "^#include \"pmc/.*/")
    list(TRANSFORM headers REPLACE "^#include \"pmc/([^\"]*)\".*" "\\1")
    foreach(header ${headers})
      if(NOT header IN_LIST seen)
        list(APPEND seen ${header})
        list(APPEND unread ${PROJECT_SOURCE_DIR}/${header})
        cmake_path(GET header PARENT_PATH folder)
        install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pmc/${folder})
      endif()
    endforeach()
  endwhile()
endfunction()

# Compiles a target's sources a folder at a time, which takes under half as long: they share most of their templates.
# So a name that is private to a file must be unique in its folder.
option(PMC_UNITY "Compile each folder as one file" ON)
function(pmc_unite)
  foreach(target ${ARGN})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${PMC_UNITY} UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    get_target_property(home ${target} SOURCE_DIR)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${folder})
    endforeach()
  endforeach()
endfunction()
