file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(tasks SMALL SOURCES ${sources} USES sp_sampler)
