/* A connection's one question to the SA. */
#include "cm_router/handle.h"

enum {
    /* A cache subscribes to traps, which a program with a few connections is better off without. */
    LOOKUPS_BEFORE_CACHING = 32,
    SUBSCRIBE_TIMEOUT_MS = 100,
    /* No trap names the remote ports whose router has come or gone. */
    MAX_AGE_MS = 5000,
};

static void answered(void *context, int status, const struct madrmpp_path *path)
{
    struct madrmpp_connection *connection = context;

    connection->cm->open_lookups--;
    if (!connection->lookup)
        return;
    connection->lookup = 0;
    connection->after_lookup(connection, status, path);
}

/* Returns as madrmpp_cache_start_path. */
static int64_t ask(struct madrmpp_connection *connection, const struct madrmpp_path *wanted,
                   uint64_t components, int timeout_ms, struct madrmpp_path *hit)
{
    struct madrmpp_cm *cm = connection->cm;

    if (cm->cache)
        return madrmpp_cache_start_path(cm->cache, wanted, components, timeout_ms, hit, answered,
                                        connection);
    cm->uncached_lookups++;
    return cm->sa
               ? madrmpp_sa_start_path(cm->sa, wanted, components, timeout_ms, answered, connection)
               : MADRMPP_ERR_NO_SM;
}

void lookup_start(struct madrmpp_connection *connection, const struct madrmpp_path *wanted,
                  uint64_t components, uint64_t deadline, lookup_callback *callback)
{
    const int timeout_ms = clock_timeout_ms(clock_now(), deadline);
    struct madrmpp_path hit;
    const int64_t query = ask(connection, wanted, components, timeout_ms ? timeout_ms : 1, &hit);

    connection->after_lookup = callback;
    connection->cm->open_lookups += query > 0;
    if (query > 0)
        connection->lookup = query;
    else
        callback(connection, (int)query, query ? NULL : &hit);
}

static void ignore(void *context, int status, const struct madrmpp_path *path)
{
    (void)context;
    (void)status;
    (void)path;
}

void lookup_prefetch(struct madrmpp_cm *cm, const struct madrmpp_path *wanted, uint64_t components)
{
    struct madrmpp_path hit;

    if (cm->cache)
        madrmpp_cache_start_path(cm->cache, wanted, components, MADRMPP_CM_DEFAULT_TIMEOUT_MS, &hit,
                                 ignore, NULL);
}

void lookup_cancel(struct madrmpp_connection *connection)
{
    const int64_t query = connection->lookup;

    connection->lookup = 0;
    if (query)
        madrmpp_sa_cancel(connection->cm->sa, query);
}

void lookup_forget(struct madrmpp_cm *cm, const struct madrmpp_gid *dgid)
{
    if (cm->cache)
        madrmpp_cache_forget(cm->cache, dgid);
}

void lookup_start_caching(struct madrmpp_cm *cm)
{
    const struct madrmpp_cache_options options = {.max_age_ms = MAX_AGE_MS,
                                                  .timeout_ms = SUBSCRIBE_TIMEOUT_MS};

    if (cm->sa && !cm->cache && cm->uncached_lookups >= LOOKUPS_BEFORE_CACHING) {
        cm->uncached_lookups = 0;
        madrmpp_cache_new(cm->sa, &options, &cm->cache);
    }
}
