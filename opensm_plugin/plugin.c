/* What OpenSM calls. */
#include "opensm_plugin/layout.h"
#include "opensm_plugin/service.h"

static void *load(osm_opensm_t *osm)
{
    if (!layout_check(osm))
        return NULL;

    struct service *service = service_start(osm);
    if (!service)
        PLUGIN_LOG(&osm->log, OSM_LOG_ERROR, "not loaded: %s", "out of memory or threads");
    return service;
}

static void unload(void *service)
{
    service_stop(service);
}

/* SIGHUP reaches a plugin as a heavy sweep. One that comes during discovery starts no other sweep,
 * but makes OpenSM repeat the discovery, whose end it calls HEAVY_SWEEP_DONE. */
static void report(void *service, osm_epi_event_id_t event, void *details)
{
    (void)details;
    if (event == OSM_EVENT_ID_HEAVY_SWEEP_START)
        service_sweep_starts(service);
    else if (event == OSM_EVENT_ID_HEAVY_SWEEP_DONE)
        service_reload(service);
    else if (event == OSM_EVENT_ID_SUBNET_UP)
        service_sweep_ended(service);
}

osm_event_plugin_t osm_event_plugin = {OSM_VERSION, load, unload, report};
