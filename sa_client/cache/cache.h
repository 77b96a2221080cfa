#ifndef SA_CLIENT_CACHE_CACHE_H
#define SA_CLIENT_CACHE_CACHE_H

#include <madrmpp/cache.h>

#include "sa_client/cache/store.h"
#include "sa_client/client.h"

enum {
    CACHE_TRAPS = 4
};

struct madrmpp_cache {
    struct madrmpp_sa *sa;
    struct path_store store;
    int max_age_ms;
    struct madrmpp_cache_status status;
    struct pending_path *pending; /* By key. */
    struct cache_fill *fills;

    struct sa_watcher watcher;
    struct cache_trap {
        struct madrmpp_cache *cache;
        struct madrmpp_subscription *subscription;
        bool is_heard;
    } traps[CACHE_TRAPS];
    uint64_t listened_at;
};

/* End the look-ups and the fills that are under way. */
void cache_cancel_lookups(struct madrmpp_cache *cache);
void cache_cancel_fills(struct madrmpp_cache *cache);

#endif
