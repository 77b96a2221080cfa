bin_madrmpp_LDADD += cm_router/libstream.la
bin_madrmpp_SOURCES += \
	cmd/madrmpp/cm/cm.h \
	cmd/madrmpp/cm/command.c \
	cmd/madrmpp/cm/connect.c \
	cmd/madrmpp/cm/listen.c \
	cmd/madrmpp/cm/session.c
