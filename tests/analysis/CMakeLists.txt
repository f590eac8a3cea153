stackprinter_test(analysis USES sp_analysis)
