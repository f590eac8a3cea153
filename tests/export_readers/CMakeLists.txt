# These run other people's programs, and fail if one is missing. `ctest -LE export_readers` leaves them out.
if(STACKPRINTER_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING)
    stackprinter_test(export_readers USES sp_export)
    # The test's own file is the one in which Sentry's tool must find the debug id that we make from this.
    set(build_id 0123456789abcdeffedcba9876543210a1b2c3d4)
    target_link_options(export_readers_test PRIVATE LINKER:--build-id=0x${build_id})
    target_compile_definitions(export_readers_test PRIVATE BUILD_ID="${build_id}"
        READERS_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
        NODE_MODULES="${PROJECT_SOURCE_DIR}/build/export_checkers/node_modules")
endif()
