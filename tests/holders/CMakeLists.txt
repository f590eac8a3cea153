stackprinter_test(holders ALONE USES sp_api)
