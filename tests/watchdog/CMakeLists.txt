stackprinter_test(watchdog ALONE USES sp_api)
