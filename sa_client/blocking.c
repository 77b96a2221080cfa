/* The calls that block: each starts a query and turns the loop until it ends. */
#include <stdlib.h>

#include "sa_client/client.h"

enum {
    FIRST_CAPACITY = 16
};

int sa_await(struct madrmpp_sa *sa, int64_t number, const int *status)
{
    if (number <= 0)
        return (int)number;
    while (sa_request_find(sa, number)) {
        const int error = madrmpp_sa_wait(sa, -1);
        struct sa_request *request = error && error != -EINTR ? sa_request_find(sa, number) : NULL;

        if (request)
            sa_request_end(request, error);
    }
    return *status;
}

void sa_path_store(void *context, int status, const struct madrmpp_path *path)
{
    struct sa_path_result *result = context;

    result->status = status;
    if (path)
        *result->path = *path;
}

int madrmpp_sa_path(struct madrmpp_sa *sa, const struct madrmpp_path *wanted, uint64_t components,
                    int timeout_ms, struct madrmpp_path *path)
{
    struct sa_path_result result = {.path = path};

    return sa_await(
        sa, madrmpp_sa_start_path(sa, wanted, components, timeout_ms, sa_path_store, &result),
        &result.status);
}

struct visit {
    sa_record_sink *record;
    void *context;
    int status;
};

static int visit_record(void *context, const union madrmpp_record *record)
{
    const struct visit *visit = context;

    return visit->record(visit->context, record);
}

static void end_visit(void *context, int status)
{
    ((struct visit *)context)->status = status;
}

int madrmpp_sa_each(struct madrmpp_sa *sa, const struct madrmpp_sa_query *query,
                    sa_record_sink *record, void *context)
{
    struct visit visit = {record, context, 0};
    const struct madrmpp_sa_handler handler = {visit_record, NULL, end_visit, &visit};

    return sa_await(sa, madrmpp_sa_start(sa, query, &handler), &visit.status);
}

struct collection {
    struct madrmpp_sa_table table;
    size_t record_size;
    size_t capacity;
    int64_t number;
    int status;
};

static int collect_record(void *context, const union madrmpp_record *record)
{
    struct collection *collection = context;
    struct madrmpp_sa_table *table = &collection->table;

    if (table->count == collection->capacity) {
        const size_t capacity = table->count ? 2 * table->count : FIRST_CAPACITY;
        void *records = reallocarray(table->records, capacity, collection->record_size);

        if (!records)
            return -ENOMEM;
        table->records = records;
        collection->capacity = capacity;
    }
    memcpy((char *)table->records + table->count++ * collection->record_size, record,
           collection->record_size);
    return 0;
}

static void restart_collection(void *context)
{
    ((struct collection *)context)->table.count = 0;
}

static void end_collection(void *context, int status)
{
    ((struct collection *)context)->status = status;
}

static struct madrmpp_sa_handler collector(struct collection *collection,
                                           enum madrmpp_record_type type)
{
    const struct sa_layout *layout = sa_layout_of(type);

    *collection = (struct collection){.record_size = layout ? layout->struct_size : 0};
    return (struct madrmpp_sa_handler){collect_record, restart_collection, end_collection,
                                       collection};
}

static int await_collections(struct madrmpp_sa *sa, struct collection *collections,
                             struct madrmpp_sa_table *tables, size_t count)
{
    int error = 0;

    for (size_t i = 0; i < count; i++) {
        if (error)
            madrmpp_sa_cancel(sa, collections[i].number);
        else
            error = sa_await(sa, collections[i].number, &collections[i].status);
    }
    for (size_t i = 0; i < count; i++) {
        if (error)
            free(collections[i].table.records);
        tables[i] = error ? (struct madrmpp_sa_table){0} : collections[i].table;
    }
    return error;
}

int madrmpp_sa_collect_all(struct madrmpp_sa *sa, const struct madrmpp_sa_query *queries,
                           struct madrmpp_sa_table *tables, size_t count)
{
    struct collection *collections = calloc(count, sizeof *collections);

    if (!collections) {
        memset(tables, 0, count * sizeof *tables);
        return -ENOMEM;
    }
    for (size_t i = 0; i < count; i++) {
        const struct madrmpp_sa_handler handler = collector(&collections[i], queries[i].type);

        collections[i].number = madrmpp_sa_start(sa, &queries[i], &handler);
    }

    const int error = await_collections(sa, collections, tables, count);
    free(collections);
    return error;
}

int madrmpp_sa_collect(struct madrmpp_sa *sa, const struct madrmpp_sa_query *query,
                       struct madrmpp_sa_table *table)
{
    return madrmpp_sa_collect_all(sa, query, table, 1);
}

int madrmpp_sa_multipath(struct madrmpp_sa *sa, const struct madrmpp_multipath *query,
                         struct madrmpp_sa_table *paths)
{
    struct collection collection;
    const struct madrmpp_sa_handler handler = collector(&collection, MADRMPP_PATH_RECORD);

    collection.number = madrmpp_sa_start_multipath(sa, query, &handler);
    return await_collections(sa, &collection, paths, 1);
}

int madrmpp_sa_one(struct madrmpp_sa *sa, const struct madrmpp_sa_query *query,
                   union madrmpp_record *record)
{
    struct madrmpp_sa_table table;
    int error = madrmpp_sa_collect(sa, query, &table);

    if (!error && table.count != 1)
        error = table.count ? MADRMPP_ERR_SA_TOO_MANY_RECORDS : MADRMPP_ERR_SA_NO_RECORDS;
    if (!error && record)
        memcpy(record, table.records, sa_layout_of(query->type)->struct_size);
    free(table.records);
    return error;
}
