# Plain programs for the end-to-end tests. A file's name says how it is built:
#   <name>.hip, <name>.c        a program
#   lib<name>.hip, lib<name>.c  a shared library
#   mpi_<name>.{c,hip,f90}      a program for each MPI found: mpi_<name>.openmpi and mpi_<name>.mpich
# A line "// Build with: FLAGS" or "/* Build with: FLAGS */" adds to a file's command line. In a HIP program, each line
# "// Variant NAME: FLAGS" builds <name>.NAME as well, for the first architecture or, if FLAGS name
# architectures, for those of them that the compiler knows.
# A line "// Also for: ARCHS" adds architectures, where the compiler knows them.
set(PMCTAP_WORKLOAD_ARCHS "gfx908;gfx90a;gfx940;gfx942;gfx950" CACHE STRING
    "GPU architectures that the workloads are compiled for, where the compiler knows them")

find_program(HIPCC hipcc HINTS ${ROCM_HINTS} PATH_SUFFIXES bin)
if(NOT HIPCC)
    message(FATAL_ERROR "The tests need hipcc. Install it, set ROCM_PATH, or configure with -DBUILD_TESTING=OFF.")
endif()

# Without HIP_PLATFORM, hipcc guesses the vendor from the machine.
set(hip_compiler "${CMAKE_COMMAND}" -E env HIP_PLATFORM=amd "${HIPCC}" -std=c++17 -O2 -Wall -pthread)

# Sets `flags` for those of the architectures that this hipcc knows.
function(offload_flags_for flags)
    set(known)
    foreach(arch ${ARGN})
        if(NOT DEFINED HIPCC_REFUSES_${arch})
            execute_process(COMMAND ${hip_compiler} --offload-arch=${arch} -nogpuinc -E -x hip /dev/null
                            RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
            set(HIPCC_REFUSES_${arch} "${refused}" CACHE INTERNAL "")
        endif()
        if(NOT HIPCC_REFUSES_${arch})
            list(APPEND known --offload-arch=${arch})
        endif()
    endforeach()
    set(${flags} ${known} PARENT_SCOPE)
endfunction()

string(REPLACE "," ";" archs "${PMCTAP_WORKLOAD_ARCHS}")
offload_flags_for(offload_flags ${archs})
if(NOT offload_flags)
    message(FATAL_ERROR "${HIPCC} compiles for none of ${PMCTAP_WORKLOAD_ARCHS}. Set PMCTAP_WORKLOAD_ARCHS.")
endif()
list(GET offload_flags 0 first_offload_flag)
set(c_compiler "${CMAKE_C_COMPILER}" -std=gnu11 -D_GNU_SOURCE -O1 -g -Wall -Wextra -pthread)
file(GLOB headers CONFIGURE_DEPENDS "*.h")

add_custom_target(workloads ALL)

# Builds `output` from `source` as part of the target workload_<stem>.
function(add_workload source output)
    cmake_parse_arguments(ARG "" "" "COMPILER;FLAGS" ${ARGN})
    get_filename_component(stem "${source}" NAME_WE)
    file(STRINGS "${source}" own_flags REGEX "^(//|/\\*|!) Build with: " LIMIT_COUNT 1)
    string(REGEX REPLACE "^[^:]*: | \\*/$" "" own_flags "${own_flags}")
    separate_arguments(own_flags UNIX_COMMAND "${own_flags}")
    set(path "${CMAKE_CURRENT_BINARY_DIR}/${output}")
    add_custom_command(OUTPUT "${path}"
                       COMMAND ${ARG_COMPILER} "-I${PROJECT_SOURCE_DIR}" "${source}" -o "${path}" ${own_flags} ${ARG_FLAGS}
                       DEPENDS "${source}" ${headers} COMMENT "Building workload ${output}" VERBATIM)
    if(NOT TARGET workload_${stem})
        add_custom_target(workload_${stem})
        add_dependencies(workloads workload_${stem})
    endif()
    add_custom_target(workload_file_${output} DEPENDS "${path}")
    add_dependencies(workload_${stem} workload_file_${output})
endfunction()

function(add_variants source stem)
    file(STRINGS "${source}" variants REGEX "^// Variant [A-Za-z0-9_]+: ")
    foreach(variant ${variants})
        string(REGEX MATCH "^// Variant ([A-Za-z0-9_]+): (.*)" matched "${variant}")
        set(name "${CMAKE_MATCH_1}")
        separate_arguments(flags UNIX_COMMAND "${CMAKE_MATCH_2}")
        set(archs ${flags})
        list(FILTER archs INCLUDE REGEX "^gfx")
        list(FILTER flags EXCLUDE REGEX "^gfx")
        set(targets ${first_offload_flag})
        if(archs)
            offload_flags_for(targets ${archs})
        endif()
        if(targets)
            add_workload("${source}" ${stem}.${name} COMPILER ${hip_compiler} FLAGS ${flags} ${targets})
        endif()
    endforeach()
endfunction()

# Sets <mpi>_c_flags and <mpi>_fortran where that MPI is installed. Debian gives each MPI's wrappers a suffix; elsewhere
# the plain wrapper counts if it answers to this MPI's way of showing its command line.
function(find_mpi mpi show)
    find_program(MPICC_${mpi} NAMES mpicc.${mpi} mpicc)
    find_program(MPIF90_${mpi} NAMES mpif90.${mpi} mpif90)
    execute_process(COMMAND "${MPICC_${mpi}}" ${show} OUTPUT_VARIABLE line RESULT_VARIABLE failed ERROR_QUIET)
    if(failed OR NOT line MATCHES " -lmpi")
        message(STATUS "No ${mpi} compiler: its workloads are not built")
        return()
    endif()
    separate_arguments(flags UNIX_COMMAND "${line}")
    list(FILTER flags INCLUDE REGEX "^-(I|L|l|Wl,-rpath|Wl,/)")
    set(${mpi}_c_flags ${flags} -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX PARENT_SCOPE)
    execute_process(COMMAND "${MPIF90_${mpi}}" --version RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
        message(STATUS "No Fortran compiler for ${mpi}: its Fortran workloads are not built")
    else()
        set(${mpi}_fortran "${MPIF90_${mpi}}" PARENT_SCOPE)
    endif()
endfunction()

find_mpi(openmpi --showme)
find_mpi(mpich -compile_info)

file(GLOB sources CONFIGURE_DEPENDS "*.c" "*.hip" "*.f90")
foreach(source ${sources})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
    get_filename_component(stem "${source}" NAME_WE)
    if(source MATCHES "\\.hip$")
        file(STRINGS "${source}" more REGEX "^// Also for: " LIMIT_COUNT 1)
        string(REGEX MATCHALL "gfx[0-9a-f]+" more "${more}")
        offload_flags_for(more_flags ${more})
        set(compiler ${hip_compiler} ${offload_flags} ${more_flags})
    else()
        set(compiler ${c_compiler})
    endif()

    if(stem MATCHES "^mpi_")
        foreach(mpi openmpi mpich)
            if(NOT source MATCHES "\\.f90$" AND ${mpi}_c_flags)
                add_workload("${source}" ${stem}.${mpi} COMPILER ${compiler} FLAGS ${${mpi}_c_flags} -ldl)
            elseif(source MATCHES "\\.f90$" AND ${mpi}_fortran)
                add_workload("${source}" ${stem}.${mpi} COMPILER "${${mpi}_fortran}" -O1 -g)
            endif()
        endforeach()
    elseif(stem MATCHES "^lib")
        add_workload("${source}" ${stem}.so COMPILER ${compiler} FLAGS -shared -fPIC -ldl)
    else()
        add_workload("${source}" ${stem} COMPILER ${compiler} FLAGS -ldl)
        add_variants("${source}" ${stem})
    endif()
endforeach()
