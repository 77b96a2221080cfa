#include "opensm_plugin/service.h"

#include <stdlib.h>

#include "libmadrmpp/clock.h"
#include "opensm_plugin/hook.h"
#include "opensm_plugin/routed.h"

struct service {
    osm_opensm_t *osm;
    struct hook stock;
    struct config config;
    struct metrics *metrics;
};

/* Returns false to leave the query to OpenSM. */
static bool answer(struct service *service, const struct query *query, struct reply *reply)
{
    if (!query->requester || query->kind != KIND_ROUTED ||
        (!query->is_get && query->mad->method != IB_MAD_METHOD_GETTABLE))
        return false;
    reply->status = query_fault(query);
    if (!reply->status)
        routed_answer(query, &service->config, service->metrics, reply);
    return true;
}

static void handle_query(void *context, void *request)
{
    struct service *service = context;
    struct sample sample = {.outcome = OUTCOME_STOCK, .cache_use = CACHE_NOT_NEEDED};
    struct reply reply = {0};
    struct query query;

    cl_plock_acquire(&service->osm->lock);
    const uint64_t start = clock_now();
    query_init(&query, &service->osm->sa, request);
    sample.kind = query.kind;
    if (query.requester) {
        sample.client_lid = cl_ntoh16(osm_port_get_base_lid(query.requester));
        sample.client_guid = cl_ntoh64(query.requester->guid);
    }
    const bool answered = answer(service, &query, &reply);
    cl_plock_release(&service->osm->lock);

    if (answered)
        sample.outcome = reply_send(&reply, &query);
    else
        hook_pass_on(&service->stock, request);
    sample.records = sample.outcome == OUTCOME_OK ? reply.count : 0;
    sample.duration = clock_now() - start;
    metrics_count_query(service->metrics, &sample);
}

struct service *service_start(osm_opensm_t *osm)
{
    struct service *service = calloc(1, sizeof *service);

    if (!service)
        return NULL;
    service->osm = osm;
    if (config_init(&service->config, osm))
        service->metrics = metrics_start(service->config.metrics_path, &osm->log);
    if (!service->metrics) {
        service_stop(service);
        return NULL;
    }
    service->stock = hook_install(osm->sa.pr_disp_h, handle_query, service);
    PLUGIN_LOG(&osm->log, OSM_LOG_INFO,
               "answering PathRecord queries; options in %s, counters in %s",
               service->config.options_path, service->config.metrics_path);
    return service;
}

void service_stop(struct service *service)
{
    metrics_stop(service->metrics);
    config_destroy(&service->config);
    free(service);
}

void service_sweep_starts(struct service *service)
{
    config_reload(&service->config, service->osm);
}
