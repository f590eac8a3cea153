add_executable(referee referee.cpp)
target_link_libraries(referee PRIVATE Threads::Threads)

# The command passes at its second run. Stopping the referee stands for a pause.
add_test(NAME "referee: a run that fails during a pause is made again"
    COMMAND sh -c "rm -f ran && exec \"$0\" /bin/sh -c \"$1\"" $<TARGET_FILE:referee>
        "test -e ran || (touch ran && sleep 0.1 && kill -STOP $PPID && sleep 0.2 && kill -CONT $PPID && false)")
add_test(NAME "referee: a test that always fails does fail" COMMAND referee /bin/false)
set_tests_properties("referee: a test that always fails does fail" PROPERTIES WILL_FAIL ON)
