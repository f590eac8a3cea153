file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stackprinter_layer(watchdog SMALL SOURCES ${sources} USES sp_monitor sp_delivery)
