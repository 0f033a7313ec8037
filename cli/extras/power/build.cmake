# Only the header is needed here: least_squares.c loads the library, so that no other command waits for it.
find_path(LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES lapacke openblas REQUIRED)
target_include_directories(pmctap_cli SYSTEM PRIVATE "${LAPACKE_INCLUDE_DIR}")
target_link_libraries(pmctap_cli PUBLIC ${CMAKE_DL_LIBS})
