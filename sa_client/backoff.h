/* How long to wait for the SA, and before asking it again. Times are nanoseconds. */
#ifndef SA_CLIENT_BACKOFF_H
#define SA_CLIENT_BACKOFF_H

#include <stdbool.h>
#include <stdint.h>

struct sa_backoff {
    uint64_t round_trip; /* Smoothed; 0 before the first sample. */
    uint64_t variation;
    unsigned int seed;
};

/* Takes the time to answer a query that was sent once. */
void sa_backoff_sample(struct sa_backoff *backoff, uint64_t round_trip);

/* The wait for an answer, after this many tries that had none. */
uint64_t sa_backoff_wait(struct sa_backoff *backoff, uint32_t failures, bool is_table);

/* The pause after BUSY, or another refusal that came at once. */
uint64_t sa_backoff_pause(struct sa_backoff *backoff, uint32_t failures);

#endif
