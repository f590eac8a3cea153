stackprinter_test(runner)
target_compile_definitions(runner_test PRIVATE RUNNER_SKIPPED_STATUS=${skipped_status})
