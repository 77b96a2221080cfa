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

    /* RMPP: -2000 to -2999. */

    /* The SA: -3000 to -3999. */

    /* The CM: -4000 to -4999. */
};

/* Names the cause in one line. The text is constant, and there is one for every number. */
const char *madrmpp_strerror(int error);

#ifdef __cplusplus
}
#endif

#endif
