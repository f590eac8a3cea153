file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(core SMALL SOURCES ${sources} USES sp_boost fmt::fmt Threads::Threads)
stackprinter_fast_sources(arena.cpp call_tree.cpp stack_table.cpp)
