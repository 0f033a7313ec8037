# Finds ROCm's headers and offers them as the target rocm_headers. Nothing links against ROCm.
set(ROCM_HINTS "${ROCM_PATH}" "$ENV{ROCM_PATH}" /opt/rocm)
find_path(HSA_INCLUDE_DIR hsa/hsa.h HINTS ${ROCM_HINTS} PATH_SUFFIXES include)
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${ROCM_HINTS} PATH_SUFFIXES include)
if(NOT HSA_INCLUDE_DIR OR NOT HIP_INCLUDE_DIR)
    message(FATAL_ERROR "ROCm's HSA and HIP headers were not found. Set ROCM_PATH, install libhsa-runtime-dev and "
                        "libamdhip64-dev, or configure with -DPMCTAP_GPU=OFF to count on CPUs only.")
endif()

add_library(rocm_headers INTERFACE)
target_include_directories(rocm_headers SYSTEM INTERFACE "${HSA_INCLUDE_DIR}" "${HIP_INCLUDE_DIR}")
target_compile_definitions(rocm_headers INTERFACE __HIP_PLATFORM_AMD__)

# Optional. The plug-in needs version 1 of rocprofiler-sdk, which is the first to have this header. Its headers include
# those of hsakmt, and compile only with a ROCm that is about as new.
find_path(SDK_INCLUDE_DIR rocprofiler-sdk/counter_config.h HINTS "$ENV{PMCTAP_TEST_SDK}" ${ROCM_HINTS}
          PATH_SUFFIXES include)
if(SDK_INCLUDE_DIR)
    include(CheckIncludeFile)
    set(CMAKE_REQUIRED_INCLUDES "${SDK_INCLUDE_DIR}" "${HSA_INCLUDE_DIR}" "${HIP_INCLUDE_DIR}")
    check_include_file(rocprofiler-sdk/rocprofiler.h SDK_HEADERS_COMPILE -D__HIP_PLATFORM_AMD__)
    unset(CMAKE_REQUIRED_INCLUDES)
endif()
if(NOT SDK_HEADERS_COMPILE)
    message(STATUS "No headers of rocprofiler-sdk 1 that compile with this ROCm: there will be no --backend sdk")
endif()
