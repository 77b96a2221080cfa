/* How queries are classed, for admission and for the counters. */
#ifndef OPENSM_PLUGIN_OUTCOME_H
#define OPENSM_PLUGIN_OUTCOME_H

#include <stdbool.h>
#include <stdint.h>

enum kind {
    KIND_PAIR,
    KIND_ONE_TO_ALL, /* Or all to one. */
    KIND_ALL_TO_ALL,
    KIND_ROUTED,
    KIND_MULTICAST,
    KIND_COUNT,
};

enum outcome {
    OUTCOME_OK,
    OUTCOME_NO_RECORDS,
    OUTCOME_INVALID,
    OUTCOME_NO_RESOURCES,
    /* From here on, the plugin has not answered the question. */
    OUTCOME_BUSY,
    OUTCOME_DROPPED,
    OUTCOME_STOCK,
    OUTCOME_COUNT,
};

enum cache_use {
    CACHE_HIT,
    CACHE_MISS,
    CACHE_NOT_NEEDED,
};

/* One query, once it is over. */
struct sample {
    enum kind kind;
    enum outcome outcome;
    enum cache_use cache_use;
    bool client_is_router;
    uint16_t client_lid;
    uint64_t client_guid;
    uint64_t records;
    uint64_t start;
    uint64_t duration;
    uint64_t excused; /* The part that was not the client's doing: a new snapshot, or a wait. */
};

static inline uint64_t sample_cost(const struct sample *sample)
{
    return sample->duration - sample->excused;
}

#endif
