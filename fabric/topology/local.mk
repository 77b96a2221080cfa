noinst_LTLIBRARIES += fabric/topology/libtopology.la
fabric_topology_libtopology_la_LIBADD = $(ZLIB_LIBS)
fabric_topology_libtopology_la_SOURCES = \
	fabric/topology/assemble.c \
	fabric/topology/derive.h \
	fabric/topology/draft.c \
	fabric/topology/draft.h \
	fabric/topology/fat_tree.c \
	fabric/topology/hosts.c \
	fabric/topology/ibsim.c \
	fabric/topology/lines.c \
	fabric/topology/lines.h \
	fabric/topology/load.c \
	fabric/topology/parser.h \
	fabric/topology/port_list.c \
	fabric/topology/records.c \
	fabric/topology/report.c \
	fabric/topology/report.h \
	fabric/topology/scan.c \
	fabric/topology/scan.h \
	fabric/topology/subnets.c \
	fabric/topology/topology.c \
	fabric/topology/topology.h \
	fabric/topology/write.c
