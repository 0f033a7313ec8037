if(PMCTAP_GPU)
    pmctap_folder_library(pmctap_preload EXCLUDE "/preload/guest/")
else()
    pmctap_folder_library(pmctap_preload EXCLUDE "/preload/(gpu|guest)/")
endif()
target_link_libraries(pmctap_preload PUBLIC pmctap_intercept pmctap_writers)

# guest/ replaces functions of glibc and others, so it is in no archive that a program might link.
add_library(libpmctap SHARED guest/probes.c)
# It needs its tail call in every kind of build, and runs before a sanitizer is ready.
set_source_files_properties(guest/probes.c PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
pmctap_checked_target(libpmctap)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(libpmctap PROPERTIES OUTPUT_NAME pmctap LINK_DEPENDS "${exports}")
# Nothing refers to the hooks or the constructor, so their archives go in whole.
target_link_libraries(libpmctap PRIVATE -Wl,--whole-archive $<TARGET_FILE:pmctap_preload> $<TARGET_FILE:pmctap_intercept>
                                        -Wl,--no-whole-archive pmctap_preload)
# Our threads and exit handlers outlive any dlclose. Binding at once keeps the dynamic linker's lock out of the hooks.
target_link_options(libpmctap PRIVATE "LINKER:--version-script=${exports}" LINKER:--gc-sections LINKER:-z,nodelete
                                      LINKER:-z,now)
if(NOT PMCTAP_SANITIZE)
    # A sanitizer that is to check us needs us on its own heap.
    target_sources(libpmctap PRIVATE guest/heap.c guest/sanitizers.c)
    target_link_options(libpmctap PRIVATE LINKER:--wrap=free LINKER:--no-undefined)
endif()
if(TARGET pmctap-sdk)
    add_dependencies(libpmctap pmctap-sdk)
endif()
