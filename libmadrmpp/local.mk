noinst_LTLIBRARIES += libmadrmpp/libcore.la
libmadrmpp_libcore_la_LIBADD = $(UMAD_LIBS)
libmadrmpp_libcore_la_SOURCES = \
	libmadrmpp/address.c \
	libmadrmpp/clock.h \
	libmadrmpp/error.c \
	libmadrmpp/flow.c \
	libmadrmpp/wire/cm.c \
	libmadrmpp/wire/cm.h \
	libmadrmpp/wire/cm_text.c \
	libmadrmpp/wire/field.h \
	libmadrmpp/wire/mad.h \
	libmadrmpp/wire/packet.h \
	libmadrmpp/wire/path.c \
	libmadrmpp/wire/path.h \
	libmadrmpp/wire/record.c \
	libmadrmpp/wire/record.h

pkginclude_HEADERS += \
	libmadrmpp/include/madrmpp/address.h \
	libmadrmpp/include/madrmpp/agent.h \
	libmadrmpp/include/madrmpp/error.h \
	libmadrmpp/include/madrmpp/flow.h \
	libmadrmpp/include/madrmpp/path.h \
	libmadrmpp/include/madrmpp/port.h \
	libmadrmpp/include/madrmpp/rmpp.h
