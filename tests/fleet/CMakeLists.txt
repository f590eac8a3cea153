# For scripts/test_fleet.sh, which alone builds it.
add_executable(fleet_stalls EXCLUDE_FROM_ALL fleet_stalls.cpp)
target_link_libraries(fleet_stalls PRIVATE sp_serialize)
