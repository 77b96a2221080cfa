/* The variables that the preload library reads. */
#ifndef TESTS_FAULTS_STARVE_H
#define TESTS_FAULTS_STARVE_H

#define STARVE_PROGRAM "STARVE_PROGRAM" /* Programs of other names are left alone. */
#define STARVE_KIND "STARVE_KIND"       /* allocation, allocations or place: see under.c. */
#define STARVE_NUMBER "STARVE_NUMBER"
#define STARVE_MARK "STARVE_MARK"   /* A link of this name appears when the request has failed. */
#define STARVE_SPARE "STARVE_SPARE" /* Requests that pass through this library never fail. */
#define STARVE_ONLY                                                                                \
    "STARVE_ONLY" /* Only this library's own requests, and the C library's for it. */

#endif
