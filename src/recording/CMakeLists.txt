file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(recording SMALL SOURCES ${sources} USES sp_tasks)
