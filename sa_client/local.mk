noinst_LTLIBRARIES += sa_client/libsa.la
sa_client_libsa_la_SOURCES = \
	sa_client/layouts.c \
	sa_client/layouts.h

pkginclude_HEADERS += \
	sa_client/include/madrmpp/records.h \
	sa_client/include/madrmpp/sa.h
