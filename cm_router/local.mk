noinst_LTLIBRARIES += cm_router/libcm.la
cm_router_libcm_la_SOURCES =
