/* The ServiceRecord in which a router tells a subnet's SA what it reaches: docs/routing.md. Its
 * ServiceGID is that of the router's port. */
#ifndef LIBMADRMPP_WIRE_ADVERT_H
#define LIBMADRMPP_WIRE_ADVERT_H

#include <stdint.h>

/* In the locally administered range. The low bits only keep a port's records apart. */
#define ADVERT_SERVICE_ID UINT64_C(0x026d616472740000)
#define ADVERT_SERVICE_MASK UINT64_C(0xffffffffffff0000)
#define ADVERT_NAME "madrmpp route"

enum {
    ADVERT_DATA64_PREFIX = 0,
    ADVERT_DATA8_MTU = 0, /* 0: the router has no way there. */
    ADVERT_DATA8_RATE = 1,
    ADVERT_DATA8_PACKET_LIFE = 2,
};

#endif
