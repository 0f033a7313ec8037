# The installed tree names no path of its own, so it works wherever it is put or moved. The folders are fixed because
# the commands, the module file and the CMake package find the rest from their own place.
include(CMakePackageConfigHelpers)

install(TARGETS libpmctap LIBRARY DESTINATION lib)
if(TARGET pmctap-sdk)
    install(TARGETS pmctap-sdk LIBRARY DESTINATION lib)
endif()
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/pmctap)
install(DIRECTORY docs DESTINATION share/doc/pmctap)

configure_file(cmake/modulefile.in "modulefiles/${PROJECT_VERSION}" @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/modulefiles/${PROJECT_VERSION}" DESTINATION share/modulefiles/pmctap)

if(PMCTAP_CLI)
    install(TARGETS pmctap RUNTIME DESTINATION bin)
    install(FILES "${PROJECT_BINARY_DIR}/bin/pmctap-mpirun" DESTINATION bin)
    foreach(tool rocprof rocprofv3)
        install(FILES "${PROJECT_BINARY_DIR}/bin/pmctap-${tool}" DESTINATION bin)
        install(FILES "${PROJECT_BINARY_DIR}/libexec/pmctap/${tool}" DESTINATION libexec/pmctap)
    endforeach()
    install(DIRECTORY counters/metrics/data/presets/ DESTINATION share/doc/pmctap/presets)
    if(TARGET manual)
        install(DIRECTORY "${PROJECT_BINARY_DIR}/share/" DESTINATION share)
    endif()
    write_basic_package_version_file(pmctapConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
    install(FILES cmake/pmctapConfig.cmake cmake/PmctapCheck.cmake "${PROJECT_BINARY_DIR}/pmctapConfigVersion.cmake"
            DESTINATION share/cmake/pmctap)
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_VENDOR "The pmctap authors")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}")
set(CPACK_PACKAGE_DESCRIPTION "A library to preload into an unmodified HIP or MPI program. It counts GPU and CPU
events around each kernel, and writes rocprof-compatible CSV rows, which its
commands report on and check against a baseline.")
set(CPACK_PACKAGE_FILE_NAME "pmctap-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Found at run time. ROCm is left out: a site's own must not get Debian's beside it.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpapi7.0 | libpapi-dev, libunwind8, liblapacke, libstdc++6")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "/build[^/]*/" "/pmctap-out[^/]*/" __pycache__ "_cache/")
include(CPack)
