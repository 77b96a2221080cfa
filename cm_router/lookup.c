/* A connection's one question to the SA. */
#include "cm_router/handle.h"

static void answered(void *context, int status, const struct madrmpp_path *path)
{
    struct madrmpp_connection *connection = context;

    if (!connection->lookup)
        return;
    connection->lookup = 0;
    connection->after_lookup(connection, status, path);
}

void lookup_start(struct madrmpp_connection *connection, const struct madrmpp_path *wanted,
                  uint64_t components, uint64_t deadline, lookup_callback *callback)
{
    const int timeout_ms = clock_timeout_ms(clock_now(), deadline);
    const int64_t query =
        connection->cm->sa
            ? madrmpp_sa_start_path(connection->cm->sa, wanted, components,
                                    timeout_ms ? timeout_ms : 1, answered, connection)
            : MADRMPP_ERR_NO_SM;

    connection->after_lookup = callback;
    if (query < 0)
        callback(connection, (int)query, NULL);
    else
        connection->lookup = query;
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
    (void)cm;
    (void)dgid;
}
