# The virtual GPU: bin/vgpu, and in lib/vgpu/ the library that it preloads and the stand-in for aqlprofile.
set(vgpu_folder "${PROJECT_BINARY_DIR}/lib/vgpu")

find_path(LIBDRM_INCLUDE_DIR libdrm/amdgpu_drm.h)
if(NOT LIBDRM_INCLUDE_DIR)
    message(FATAL_ERROR "The virtual GPU needs libdrm's headers. Install libdrm-dev, or configure with -DBUILD_TESTING=OFF.")
endif()
# linux/kfd_ioctl.h includes drm/drm.h, which some distributions have only under libdrm/.
file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/include/drm/drm.h" CONTENT "#include <libdrm/drm.h>\n")

# The device's time is part of every test and benchmark, so it is optimised in any build type, and never sanitized.
function(vgpu_target target)
    pmctap_c_target(${target})
    target_compile_options(${target} PRIVATE -O2 -fno-strict-aliasing -fno-math-errno -ffp-contract=off)
    target_include_directories(${target} SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include" "${LIBDRM_INCLUDE_DIR}")
    target_link_libraries(${target} PRIVATE rocm_headers Threads::Threads ${CMAKE_DL_LIBS} m)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${vgpu_folder}")
endfunction()

file(GLOB_RECURSE shader_sources CONFIGURE_DEPENDS shader/*.c model/*.c)
add_library(vgpu_shader STATIC ${shader_sources} chips.c registers.c setup.c)
vgpu_target(vgpu_shader)

file(GLOB device_sources CONFIGURE_DEPENDS device/*.c driver/*.c)
add_library(vgpu_device SHARED ${device_sources})
vgpu_target(vgpu_device)
target_link_libraries(vgpu_device PRIVATE vgpu_shader)
target_link_options(vgpu_device PRIVATE LINKER:--no-undefined)
set_target_properties(vgpu_device PROPERTIES OUTPUT_NAME vgpu)

file(GLOB aqlprofile_sources CONFIGURE_DEPENDS aqlprofile/*.c)
add_library(vgpu_aqlprofile SHARED ${aqlprofile_sources})
vgpu_target(vgpu_aqlprofile)
target_link_libraries(vgpu_aqlprofile PRIVATE vgpu_shader)
set_target_properties(vgpu_aqlprofile PROPERTIES OUTPUT_NAME hsa-amd-aqlprofile64 SOVERSION 1)

add_executable(vgpu command.c)
vgpu_target(vgpu)
target_link_libraries(vgpu PRIVATE vgpu_shader)
add_dependencies(vgpu vgpu_device vgpu_aqlprofile)
