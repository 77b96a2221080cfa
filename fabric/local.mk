include fabric/topology/local.mk

# What the keeper, the commands and the devices all use.
noinst_LTLIBRARIES += fabric/libfabric.la
fabric_libfabric_la_LIBADD = cm_router/libcmengine.la
fabric_libfabric_la_SOURCES = \
	fabric/devices/environment.h \
	fabric/devices/sysfs/attributes.c \
	fabric/devices/sysfs/attributes.h \
	fabric/devices/sysfs/path.h \
	fabric/devices/sysfs/tree.c \
	fabric/devices/sysfs/tree.h \
	fabric/link/channels.c \
	fabric/link/channels.h \
	fabric/link/endpoint.c \
	fabric/link/endpoint.h \
	fabric/link/inbox.c \
	fabric/link/inbox.h \
	fabric/link/lock.c \
	fabric/link/lock.h \
	fabric/link/ring.c \
	fabric/link/ring.h \
	fabric/link/serving.h \
	fabric/link/tap.c \
	fabric/link/tap.h \
	fabric/link/waiting.c \
	fabric/management/agents.c \
	fabric/management/agents.h \
	fabric/management/datagram.c \
	fabric/management/datagram.h \
	fabric/management/directed.c \
	fabric/management/directed.h \
	fabric/management/kernel_cm.c \
	fabric/management/kernel_cm.h \
	fabric/management/sa_port.c \
	fabric/management/sa_port.h \
	fabric/management/traps.c \
	fabric/management/traps.h \
	fabric/router/flows.c \
	fabric/router/flows.h \
	fabric/router/next_hop.c \
	fabric/router/next_hop.h \
	fabric/router/questions.c \
	fabric/router/questions.h \
	fabric/router/reach.c \
	fabric/router/reach.h \
	fabric/router/route.c \
	fabric/router/route.h \
	fabric/router/sa_paths.c \
	fabric/router/sa_paths.h \
	fabric/router/snoop.c \
	fabric/router/snoop.h \
	fabric/router/survey.c \
	fabric/router/survey.h \
	fabric/state/control.c \
	fabric/state/control.h \
	fabric/state/fabric.c \
	fabric/state/fabric.h \
	fabric/state/layout.c \
	fabric/state/layout.h \
	fabric/state/qpn.c \
	fabric/state/qpn.h \
	fabric/subnet/cable.c \
	fabric/subnet/cable.h \
	fabric/subnet/counters.c \
	fabric/subnet/counters.h \
	fabric/subnet/forward.c \
	fabric/subnet/forward.h \
	fabric/subnet/pma.c \
	fabric/subnet/port.c \
	fabric/subnet/port.h \
	fabric/subnet/rate.c \
	fabric/subnet/rate.h \
	fabric/subnet/sma.c \
	fabric/subnet/sma.h \
	fabric/subnet/sma_port.c \
	fabric/subnet/sma_tables.c \
	fabric/subnet/switch.h \
	sa_client/layouts.c \
	sa_client/units.c

noinst_LTLIBRARIES += fabric/keeper/libkeeper.la
fabric_keeper_libkeeper_la_LIBADD = $(ISAL_LIBS)
fabric_keeper_libkeeper_la_SOURCES = \
	fabric/keeper/capture.c \
	fabric/keeper/capture.h \
	fabric/keeper/clients.c \
	fabric/keeper/clients.h \
	fabric/keeper/create.c \
	fabric/keeper/create.h \
	fabric/keeper/directory.c \
	fabric/keeper/directory.h \
	fabric/keeper/frame.c \
	fabric/keeper/frame.h \
	fabric/keeper/keeper.c \
	fabric/keeper/keeper.h \
	fabric/keeper/launch.c \
	fabric/keeper/launch.h \
	fabric/keeper/opensm.c \
	fabric/keeper/opensm.h \
	fabric/keeper/opensm_files.c \
	fabric/keeper/sweep.c \
	fabric/keeper/sweep.h

pkglib_LTLIBRARIES += fabric/keeper/libmadfabric_pcap.la
fabric_keeper_libmadfabric_pcap_la_LIBADD = $(PCAP_LIBS)
fabric_keeper_libmadfabric_pcap_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version
fabric_keeper_libmadfabric_pcap_la_SOURCES = fabric/keeper/pcap_writer.c fabric/keeper/pcap_writer.h

FABRIC_PARTS = fabric/keeper/libkeeper.la fabric/libfabric.la fabric/topology/libtopology.la \
	libmadrmpp/libengines.la

# The library that madfabric run preloads. Each device's local.mk adds to its parts.
PRELOAD_PARTS = fabric/libfabric.la libmadrmpp/libengines.la
include fabric/devices/rdmacm/local.mk
include fabric/iwarp/local.mk

include fabric/transport/local.mk
include fabric/devices/verbs/local.mk

pkglib_LTLIBRARIES += fabric/libmadfabric.la
fabric_libmadfabric_la_LIBADD = $(PRELOAD_PARTS)
fabric_libmadfabric_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/fabric/devices/preload.map
EXTRA_fabric_libmadfabric_la_DEPENDENCIES = fabric/devices/preload.map
EXTRA_DIST += fabric/devices/preload.map
fabric_libmadfabric_la_SOURCES = \
	fabric/devices/file.c \
	fabric/devices/file.h \
	fabric/devices/host.c \
	fabric/devices/host.h \
	fabric/devices/paths.c \
	fabric/devices/paths.h \
	fabric/devices/preload/by_descriptor.c \
	fabric/devices/preload/by_path.c \
	fabric/devices/preload/libc.h \
	fabric/devices/umad/agent.h \
	fabric/devices/umad/device.c \
	fabric/devices/umad/file.c \
	fabric/devices/umad/issm.c \
	fabric/devices/umad/kernel_rmpp.c \
	fabric/devices/umad/raw_agent.c \
	fabric/devices/umad/registration.c \
	fabric/devices/umad/umad.h
dist_man_MANS += man/madfabric.1
