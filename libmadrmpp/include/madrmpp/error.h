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

    /* The SA: -3000 to -3999. */

    /* The CM: -4000 to -4999. */
};

/* Names the cause in one line. The text is constant, and there is one for every number. */
const char *madrmpp_strerror(int error);

#ifdef __cplusplus
}
#endif

#endif
