/* Endace's record header. Wireshark reads InfiniBand only inside these records. */
#ifndef LIBMADRMPP_WIRE_ERF_H
#define LIBMADRMPP_WIRE_ERF_H

#include "libmadrmpp/wire/field.h"

enum {
    ERF_HAS_EXTENSION = WIRE_FIELD(8, 0, 1),
    ERF_TYPE = WIRE_FIELD(8, 1, 7),
    ERF_FLAGS = WIRE_FIELD(9, 0, 8),
    ERF_RECORD_LENGTH = WIRE_FIELD(10, 0, 16),
    ERF_WIRE_LENGTH = WIRE_FIELD(14, 0, 16),
    ERF_SIZE = 16,
    ERF_EXTENSION_HAS_MORE = WIRE_FIELD(0, 0, 1),
    ERF_EXTENSION_SIZE = 8,
    ERF_ETHERNET = 2,
    ERF_ETHERNET_PADDING = 2,
    ERF_INFINIBAND = 21,
    ERF_VARYING_LENGTH = 4,
};

#endif
