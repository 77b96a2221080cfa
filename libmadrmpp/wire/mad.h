/* The MAD, RMPP and class headers. Classes, methods and attributes have libibumad's names. */
#ifndef LIBMADRMPP_WIRE_MAD_H
#define LIBMADRMPP_WIRE_MAD_H

#include <stdbool.h>

#include <infiniband/umad_types.h>

#include "libmadrmpp/wire/field.h"

enum {
    MAD_SIZE = 256,
    MAD_HEADER_SIZE = 24,
    RMPP_HEADER_END = 36,
    VENDOR_HEADER_END = 40,
    SA_HEADER_END = 56,
    DEVICE_HEADER_END = 64,
};

enum {
    MAD_BASE_VERSION = WIRE_FIELD(0, 0, 8),
    MAD_CLASS = WIRE_FIELD(1, 0, 8),
    MAD_CLASS_VERSION = WIRE_FIELD(2, 0, 8),
    MAD_METHOD = WIRE_FIELD(3, 0, 8),
    MAD_RESPONSE_BIT = WIRE_FIELD(3, 0, 1),
    MAD_STATUS = WIRE_FIELD(4, 0, 16),
    MAD_TID = WIRE_FIELD(8, 0, 64),
    MAD_TID_HIGH = WIRE_FIELD(8, 0, 32), /* The kernel's, in a request. */
    MAD_TID_LOW = WIRE_FIELD(12, 0, 32),
    MAD_ATTRIBUTE = WIRE_FIELD(16, 0, 16),
    MAD_MODIFIER = WIRE_FIELD(20, 0, 32),

    RMPP_VERSION = WIRE_FIELD(24, 0, 8),
    RMPP_TYPE = WIRE_FIELD(25, 0, 8),
    RMPP_RESPONSE_TIME = WIRE_FIELD(26, 0, 5),
    RMPP_LAST = WIRE_FIELD(26, 5, 1),
    RMPP_FIRST = WIRE_FIELD(26, 6, 1),
    RMPP_ACTIVE = WIRE_FIELD(26, 7, 1),
    RMPP_STATUS = WIRE_FIELD(27, 0, 8),
    RMPP_SEGMENT = WIRE_FIELD(28, 0, 32),
    RMPP_PAYLOAD_LENGTH = WIRE_FIELD(32, 0, 32), /* NewWindowLast, in an ACK. */

    BM_RESPONSE_BIT = WIRE_FIELD(23, 7, 1), /* Baseboard management answers a Send with a Send. */
    VENDOR_OUI = WIRE_FIELD(37, 0, 24),

    SA_SM_KEY = WIRE_FIELD(36, 0, 64),
    SA_ATTRIBUTE_OFFSET = WIRE_FIELD(44, 0, 16),
    SA_COMPONENT_MASK = WIRE_FIELD(48, 0, 64),
};

/* In a GRH, it stands for the SA on whatever port the MAD arrives at. */
#define WELL_KNOWN_SA_GUID UINT64_C(0x0200000000000002)

static inline bool mad_class_has_oui(uint8_t mgmt_class)
{
    return mgmt_class >= UMAD_CLASS_VENDOR_RANGE2_START &&
           mgmt_class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

/* Where a segment's data starts, or 0 for a class without RMPP. */
static inline uint32_t mad_rmpp_data_offset(uint8_t mgmt_class)
{
    switch (mgmt_class) {
    case UMAD_CLASS_SUBN_ADM:
        return SA_HEADER_END;
    case UMAD_CLASS_DEVICE_MGMT:
    case UMAD_CLASS_DEVICE_ADM:
    case UMAD_CLASS_BIS:
        return DEVICE_HEADER_END;
    default:
        return mad_class_has_oui(mgmt_class) ? VENDOR_HEADER_END : 0;
    }
}

static inline bool mad_is_rmpp(const uint8_t *mad)
{
    return mad_rmpp_data_offset(wire_get8(mad, MAD_CLASS)) && wire_get(mad, RMPP_ACTIVE);
}

static inline bool mad_is_response(const uint8_t *mad)
{
    return wire_get(mad, MAD_RESPONSE_BIT) ||
           wire_get(mad, MAD_METHOD) == UMAD_METHOD_TRAP_REPRESS ||
           (wire_get(mad, MAD_CLASS) == UMAD_CLASS_BM && wire_get(mad, BM_RESPONSE_BIT));
}

#endif
