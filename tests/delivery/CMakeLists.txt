stackprinter_test(delivery USES sp_delivery)
