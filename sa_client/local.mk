noinst_LTLIBRARIES += sa_client/libsa.la
sa_client_libsa_la_SOURCES =
