stackprinter_test(monitor USES sp_monitor)
