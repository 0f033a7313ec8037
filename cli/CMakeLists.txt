find_package(PkgConfig REQUIRED)
pkg_check_modules(CLI_LIBRARIES REQUIRED IMPORTED_TARGET jansson yaml-0.1 zlib libdw sqlite3 yajl)

set(left_out "main\\.c$|manual/")
if(NOT PMCTAP_GPU)
    string(APPEND left_out "|doctor/gpu_program/|doctor/[a-z_]+/program/")
endif()
pmctap_folder_library(pmctap_cli EXCLUDE "/cli/(${left_out})")
target_link_libraries(pmctap_cli PUBLIC pmctap_counters pmctap_writers PkgConfig::CLI_LIBRARIES m)

# A folder with more to say about its build, such as a file to embed, says it in a build.cmake.
file(GLOB_RECURSE extras CONFIGURE_DEPENDS "build.cmake")
foreach(extra ${extras})
    include("${extra}")
endforeach()

file(GLOB commands CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/commands" "commands/*.c")
list(TRANSFORM commands REPLACE "(.*)\\.c" "COMMAND(\\1)\n")
string(CONCAT command_list ${commands} "")
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/command_list.inc" CONTENT "${command_list}")

add_executable(pmctap main.c)
pmctap_checked_target(pmctap)
target_link_libraries(pmctap PRIVATE pmctap_cli)

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/libexec/pmctap")
file(CREATE_LINK pmctap "${PROJECT_BINARY_DIR}/bin/pmctap-mpirun" SYMBOLIC)
foreach(tool rocprof rocprofv3)
    file(CREATE_LINK pmctap "${PROJECT_BINARY_DIR}/bin/pmctap-${tool}" SYMBOLIC)
    file(CREATE_LINK ../../bin/pmctap-${tool} "${PROJECT_BINARY_DIR}/libexec/pmctap/${tool}" SYMBOLIC)
endforeach()

# The manual pages and the completion come from the same tables as --help, through a program that the build runs.
if(NOT CMAKE_CROSSCOMPILING)
    add_executable(write_manual manual/write_manual.c)
    pmctap_checked_target(write_manual)
    target_link_libraries(write_manual PRIVATE pmctap_cli)
    set_target_properties(write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    set(share "${PROJECT_BINARY_DIR}/share")
    add_custom_command(OUTPUT "${share}/man/man1/pmctap.1" COMMAND write_manual "${share}" DEPENDS write_manual
                       COMMENT "Writing the manual pages and the completion" VERBATIM)
    add_custom_target(manual ALL DEPENDS "${share}/man/man1/pmctap.1")
endif()
