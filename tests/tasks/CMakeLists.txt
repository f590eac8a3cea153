stackprinter_test(tasks USES sp_tasks)
