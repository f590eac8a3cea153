if(NOT STACKPRINTER_BUILD_TOOLS)
    return()
endif()

add_executable(python_soak_check programs/soak_check.cpp)
target_link_libraries(python_soak_check PRIVATE sp_serialize)
target_compile_options(python_soak_check PRIVATE -O0)

stackprinter_test(python USES stackprinter::stackprinter sp_sampler ${CMAKE_DL_LIBS})
add_dependencies(python_test stackprinter_tool python_soak_check)
target_compile_definitions(python_test PRIVATE
    TOOL="$<TARGET_FILE:stackprinter_tool>" SOAK_CHECK="$<TARGET_FILE:python_soak_check>"
    FIXTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" PYTHONS_DIR="${PROJECT_SOURCE_DIR}/build/pythons")
