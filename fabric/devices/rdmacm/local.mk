noinst_LTLIBRARIES += fabric/devices/rdmacm/librdmacm_device.la
PRELOAD_PARTS += fabric/devices/rdmacm/librdmacm_device.la
fabric_devices_rdmacm_librdmacm_device_la_SOURCES = \
	fabric/devices/rdmacm/address.c \
	fabric/devices/rdmacm/arrivals.c \
	fabric/devices/rdmacm/connect.c \
	fabric/devices/rdmacm/device.c \
	fabric/devices/rdmacm/events.c \
	fabric/devices/rdmacm/file.c \
	fabric/devices/rdmacm/id.h \
	fabric/devices/rdmacm/ids.c \
	fabric/devices/rdmacm/multicast.c \
	fabric/devices/rdmacm/query.c \
	fabric/devices/rdmacm/rdmacm.h \
	fabric/devices/rdmacm/resolve.c
