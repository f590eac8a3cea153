file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(delivery SMALL SOURCES ${sources} USES sp_recording sp_serialize)
