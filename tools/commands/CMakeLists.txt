# The commands, and the program that they make up.
find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_include_root(commands commands_root)
add_executable(stackprinter_tool ${sources})
set_target_properties(stackprinter_tool PROPERTIES OUTPUT_NAME stackprinter)
target_link_libraries(stackprinter_tool PRIVATE
    sp_api sp_debuginfo sp_export sp_grouping sp_reading sp_launch CLI11::CLI11)
target_include_directories(stackprinter_tool PRIVATE ${commands_root})
target_link_options(stackprinter_tool PRIVATE LINKER:--gc-sections)
stackprinter_strict_warnings(stackprinter_tool)

# Parsing a command line needs no speed, and optimising CLI11 takes long.
set_source_files_properties(main.cpp PROPERTIES
    COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS STACKPRINTER_VERSION="${PROJECT_VERSION}")

install(TARGETS stackprinter_tool)
install(FILES ${PROJECT_SOURCE_DIR}/docs/stackprinter.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
