# Without -rpath, libtool would make an archive of it.
check_LTLIBRARIES += tests/faults/libstarve.la
tests_faults_libstarve_la_SOURCES = tests/faults/starve.c tests/faults/starve.h
tests_faults_libstarve_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

check_PROGRAMS += tests/faults/under
EXTRA_tests_faults_under_DEPENDENCIES = tests/faults/libstarve.la

EXTRA_DIST += tests/faults/lib.sh
SYSTEM_TESTS += \
	tests/system/faults-transfers.sh
