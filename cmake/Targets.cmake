# What every target written in C shares. Includes are spelt from the root: "common/text.h".
function(pmctap_c_target target)
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/generated")
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE PMCTAP_VERSION="${PROJECT_VERSION}"
                                                 PMCTAP_GPU=$<BOOL:${PMCTAP_GPU}>)
    target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${PMCTAP_WERROR}>:-Werror>
                                             -ffunction-sections -fdata-sections)
endfunction()

# The same, with the sanitizers of PMCTAP_SANITIZE.
function(pmctap_checked_target target)
    pmctap_c_target(${target})
    target_compile_options(${target} PRIVATE $<$<BOOL:${PMCTAP_FUZZ}>:-fsanitize=fuzzer-no-link>)
    if(PMCTAP_SANITIZE)
        target_compile_options(${target} PRIVATE -fsanitize=${PMCTAP_SANITIZE} -fno-sanitize-recover=all
                                                 -fno-omit-frame-pointer)
        # Loops over an empty array add 0 to NULL, which gcc allows and clang reports.
        target_compile_options(${target} PRIVATE $<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
        target_link_options(${target} PUBLIC -fsanitize=${PMCTAP_SANITIZE})
    endif()
endfunction()

# A static library of all C files in and below the current folder, less those that match EXCLUDE.
function(pmctap_folder_library target)
    cmake_parse_arguments(ARG "" "EXCLUDE" "" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.c")
    if(ARG_EXCLUDE)
        list(FILTER sources EXCLUDE REGEX "${ARG_EXCLUDE}")
    endif()
    add_library(${target} STATIC ${sources})
    pmctap_checked_target(${target})
endfunction()
