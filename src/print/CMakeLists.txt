file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(print SMALL SOURCES ${sources} USES sp_analysis)
