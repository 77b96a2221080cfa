# The engines.
noinst_LTLIBRARIES += fabric/iwarp/libiwarp.la
fabric_iwarp_libiwarp_la_LIBADD = $(ISAL_LIBS)
fabric_iwarp_libiwarp_la_SOURCES = \
	fabric/iwarp/access.c \
	fabric/iwarp/cover.h \
	fabric/iwarp/ddp_input.c \
	fabric/iwarp/ddp_output.c \
	fabric/iwarp/framing.c \
	fabric/iwarp/framing.h \
	fabric/iwarp/layers.h \
	fabric/iwarp/requester.c \
	fabric/iwarp/responder.c \
	fabric/iwarp/startup.c \
	fabric/iwarp/startup.h \
	fabric/iwarp/stream.c \
	fabric/iwarp/stream.h \
	fabric/iwarp/terminate.c \
	fabric/iwarp/wire.h

AM_CPPFLAGS += -I$(srcdir)/fabric/iwarp/include
madfabricincludedir = $(includedir)/madfabric
madfabricinclude_HEADERS = fabric/iwarp/include/madfabric/iwarp.h
dist_man_MANS += man/madfabric_iwarp.3

# The device around them.
noinst_LTLIBRARIES += fabric/iwarp/device/libiwarp_device.la
PRELOAD_PARTS += fabric/iwarp/device/libiwarp_device.la fabric/iwarp/libiwarp.la
fabric_iwarp_device_libiwarp_device_la_SOURCES = \
	fabric/iwarp/device/attach.c \
	fabric/iwarp/device/commands.c \
	fabric/iwarp/device/connection.c \
	fabric/iwarp/device/handshake.c \
	fabric/iwarp/device/iwarp.h \
	fabric/iwarp/device/listener.c \
	fabric/iwarp/device/options.h \
	fabric/iwarp/device/progress.c \
	fabric/iwarp/device/rnic.h \
	fabric/iwarp/device/traffic.c \
	fabric/iwarp/device/verbs.c
