noinst_LTLIBRARIES += cmd/common/libcli.la
cmd_common_libcli_la_LIBADD = $(JANSSON_LIBS)
cmd_common_libcli_la_SOURCES = \
	cmd/common/cli.c \
	cmd/common/cli.h \
	cmd/common/text.c \
	cmd/common/text.h

bin_PROGRAMS += bin/madrmpp
bin_madrmpp_LDADD = cmd/common/libcli.la $(LIBRARY_PARTS)
bin_madrmpp_SOURCES = \
	cmd/madrmpp/commands.h \
	cmd/madrmpp/main.c
include cmd/madrmpp/sa.mk

bin_PROGRAMS += bin/madfabric
bin_madfabric_LDADD = cmd/common/libcli.la fabric/topology/libtopology.la libmadrmpp/libcore.la
bin_madfabric_SOURCES = \
	cmd/madfabric/commands.h \
	cmd/madfabric/dot.c \
	cmd/madfabric/dot.h \
	cmd/madfabric/generate.c \
	cmd/madfabric/inspect.c \
	cmd/madfabric/main.c
