/* /dev/infiniband/rdma_cm. Returns a descriptor or -errno. */
#ifndef FABRIC_DEVICES_RDMACM_RDMACM_H
#define FABRIC_DEVICES_RDMACM_RDMACM_H

#include "fabric/devices/host.h"

int rdmacm_device_open(struct host *host, int flags);

#endif
