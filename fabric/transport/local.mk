noinst_LTLIBRARIES += fabric/transport/libtransport.la
fabric_transport_libtransport_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
fabric_transport_libtransport_la_SOURCES = \
	fabric/transport/answers.c \
	fabric/transport/burst.c fabric/transport/burst.h \
	fabric/transport/completion.c fabric/transport/completion.h \
	fabric/transport/copy.h \
	fabric/transport/memory.c fabric/transport/memory.h \
	fabric/transport/pair.c fabric/transport/pair.h \
	fabric/transport/queues.c fabric/transport/queues.h \
	fabric/transport/recovery.c \
	fabric/transport/requests.c \
	fabric/transport/responder.c \
	fabric/transport/roles.h \
	fabric/transport/states.c \
	fabric/transport/transport.h
