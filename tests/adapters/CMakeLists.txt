# ThreadSanitizer cannot see the frameworks' own locks.
if(STACKPRINTER_SANITIZE MATCHES thread)
    return()
endif()
foreach(name ${STACKPRINTER_ADAPTERS})
    add_subdirectory(${name})
endforeach()
