include fabric/topology/local.mk
