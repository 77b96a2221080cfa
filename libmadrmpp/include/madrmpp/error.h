/* Calls that can fail return a negative number: minus an errno value, or one of these. */
#ifndef MADRMPP_ERROR_H
#define MADRMPP_ERROR_H

#include <errno.h>

#ifdef __cplusplus
extern "C" {
#endif

enum madrmpp_error {
    /* The local port. */
    MADRMPP_ERR_NO_DEVICE = -1000,
    MADRMPP_ERR_NO_PORT = -1001,
    MADRMPP_ERR_PORT_DOWN = -1002,
    MADRMPP_ERR_NO_SM = -1003,
    MADRMPP_ERR_NO_UMAD_ACCESS = -1004,
    MADRMPP_ERR_CLASS_TAKEN = -1005,
    MADRMPP_ERR_NO_UMAD = -1006,

    /* RMPP: -2000 to -2999. An ABORT, from either end, is -2000 minus its status. */
    MADRMPP_ERR_TOO_MANY_TRANSFERS = -2000,
    MADRMPP_ERR_TOO_LARGE = -2001,
    MADRMPP_ERR_STOPPED = -2002,
    MADRMPP_ERR_TOO_LONG = -2118,
    MADRMPP_ERR_BAD_LENGTH = -2119,
    MADRMPP_ERR_BAD_FIRST = -2120,
    MADRMPP_ERR_BAD_TYPE = -2121,
    MADRMPP_ERR_WINDOW_TOO_SMALL = -2122,
    MADRMPP_ERR_SEGMENT_TOO_BIG = -2123,
    MADRMPP_ERR_BAD_STATUS = -2124,
    MADRMPP_ERR_BAD_VERSION = -2125,
    MADRMPP_ERR_TOO_MANY_RETRIES = -2126,
    MADRMPP_ERR_ABORTED = -2127,

    /* The SA: -3000 to -3999. The first seven follow the SA's status codes. */
    MADRMPP_ERR_SA_NO_RESOURCES = -3001,
    MADRMPP_ERR_SA_INVALID_REQUEST = -3002,
    MADRMPP_ERR_SA_NO_RECORDS = -3003,
    MADRMPP_ERR_SA_TOO_MANY_RECORDS = -3004,
    MADRMPP_ERR_SA_INVALID_GID = -3005,
    MADRMPP_ERR_SA_TOO_FEW_COMPONENTS = -3006,
    MADRMPP_ERR_SA_DENIED = -3007,
    MADRMPP_ERR_SA_UNSUPPORTED = -3008,
    MADRMPP_ERR_SA_FAILED = -3009,
    MADRMPP_ERR_SA_BUSY = -3010,
    MADRMPP_ERR_SA_SILENT = -3011,
    MADRMPP_ERR_SA_BAD_REPLY = -3012,
    MADRMPP_ERR_SA_CUT_SHORT = -3013,
    MADRMPP_ERR_SA_BAD_REDIRECT = -3014,
    MADRMPP_ERR_NO_PATH = -3015,
    MADRMPP_ERR_UNKNOWN_NODE = -3016,
    MADRMPP_ERR_BROKEN_ROUTE = -3017,
    MADRMPP_ERR_HIDDEN_HOP = -3018,

    /* The CM: -4000 to -4999. */
};

/* Names the cause in one line. The text is constant, and there is one for every number. */
const char *madrmpp_strerror(int error);

#ifdef __cplusplus
}
#endif

#endif
