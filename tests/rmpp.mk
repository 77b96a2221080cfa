RMPP_PEER = tests/unit/rmpp_peer.c tests/unit/rmpp_peer.h $(UNIT_MAIN)

UNIT_TESTS += tests/unit/rmpp_lengths
tests_unit_rmpp_lengths_SOURCES = tests/unit/rmpp_lengths.c $(RMPP_PEER)
tests_unit_rmpp_lengths_LDADD = $(UNIT_LIBS)

UNIT_TESTS += tests/unit/rmpp_simulation
tests_unit_rmpp_simulation_SOURCES = tests/unit/rmpp_simulation.c $(UNIT_MAIN)
tests_unit_rmpp_simulation_LDADD = $(UNIT_LIBS)

EXTRA_DIST += tests/interop/lib.sh tests/interop/guest/init.sh
