#ifndef TESTS_BENCH_CALLS_H
#define TESTS_BENCH_CALLS_H

#include <stdbool.h>
#include <stdint.h>

/* One piece of work, by the library or by its peer. It returns whether its result was right. The
 * first run is not timed, and may set things up. */
struct call {
    const char *name;
    bool (*run)(void);
};

/* From the command line, as text and as a number. */
extern const char *argument;
extern uint16_t number;

/* Each list ends with an empty entry. */
extern const struct call local_calls[], remote_calls[];

#endif
