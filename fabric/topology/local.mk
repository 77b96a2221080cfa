noinst_LTLIBRARIES += fabric/topology/libtopology.la
fabric_topology_libtopology_la_LIBADD = $(ZLIB_LIBS)
fabric_topology_libtopology_la_SOURCES = \
	fabric/topology/topology.h
