UNIT_TESTS += tests/unit/topology
tests_unit_topology_SOURCES = tests/unit/topology.c $(UNIT_MAIN)
tests_unit_topology_LDADD = fabric/topology/libtopology.la $(CHECK_LIBS)

SYSTEM_TESTS += \
	tests/system/topology.sh
