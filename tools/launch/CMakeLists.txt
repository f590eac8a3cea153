# What `stackprinter run` does outside the command that it starts.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(launch SOURCES ${sources} USES sp_preload sp_os)
add_dependencies(sp_launch stackprinter_preload)
# Where the tool looks for the library, from its own folder: once installed, and in the build tree.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(sp_launch INTERFACE
    PRELOAD_INSTALLED="${bin_to_lib}/stackprinter/libstackprinter-preload.so"
    PRELOAD_BUILT="../lib/stackprinter/libstackprinter-preload.so")
