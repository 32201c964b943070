target_sources(slurm_tests PRIVATE daemon/served.cpp daemon/openapi_check.cpp)

# The tests that start a cluster exit with 77 where one cannot run.
add_test(NAME slurm.cluster COMMAND slurm_tests "[cluster]")
set_tests_properties(slurm.cluster PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
