file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(analysis SMALL SOURCES ${sources} USES sp_core sp_symbols)
