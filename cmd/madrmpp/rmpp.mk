bin_madrmpp_SOURCES += \
	cmd/madrmpp/interrupt.c \
	cmd/madrmpp/interrupt.h \
	cmd/madrmpp/outfile.c \
	cmd/madrmpp/outfile.h \
	cmd/madrmpp/progress.c \
	cmd/madrmpp/progress.h \
	cmd/madrmpp/rmpp/command.c \
	cmd/madrmpp/rmpp/recv.c \
	cmd/madrmpp/rmpp/rmpp.h \
	cmd/madrmpp/rmpp/send.c \
	cmd/madrmpp/rmpp/session.c
