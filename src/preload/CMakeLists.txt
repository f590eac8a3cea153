# The library that `stackprinter run` preloads. It enters every process that the command starts, so it
# is small and needs only libc: no exceptions, no operator new, nothing else from libstdc++.

# It and the engine have a folder to themselves, so that adding the folder to a search path is harmless.
set(preload_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stackprinter)
set(preload_destination ${CMAKE_INSTALL_LIBDIR}/stackprinter)
add_subdirectory(engine)

stackprinter_layer(preload SOURCES loop_finder.cpp settings.cpp poll_call.cpp USES sp_boost)
target_include_directories(sp_preload PRIVATE $<TARGET_PROPERTY:sp_core,INTERFACE_INCLUDE_DIRECTORIES>)  # Headers only.
target_compile_options(sp_preload PRIVATE -fno-exceptions)

add_library(stackprinter_preload MODULE interpose.cpp loop_thread.cpp process.cpp watch_list.cpp)
add_dependencies(stackprinter_preload stackprinter_engine)
target_link_libraries(stackprinter_preload PRIVATE sp_preload)
target_compile_definitions(stackprinter_preload PRIVATE ENGINE_FILE="$<TARGET_FILE_NAME:stackprinter_engine>")
target_compile_options(stackprinter_preload PRIVATE -fno-exceptions -fasynchronous-unwind-tables)
target_link_options(stackprinter_preload PRIVATE -static-libgcc LINKER:-z,now LINKER:--as-needed LINKER:--gc-sections
    LINKER:--build-id LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(stackprinter_preload PROPERTIES
    OUTPUT_NAME stackprinter-preload LIBRARY_OUTPUT_DIRECTORY ${preload_folder}
    CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
stackprinter_strict_warnings(stackprinter_preload)
install(TARGETS stackprinter_preload LIBRARY DESTINATION ${preload_destination})
