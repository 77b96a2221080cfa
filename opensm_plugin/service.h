/* The path service: takes each PathRecord query, and decides who answers it. */
#ifndef OPENSM_PLUGIN_SERVICE_H
#define OPENSM_PLUGIN_SERVICE_H

#include "opensm_plugin/opensm.h"

struct service;

/* Returns NULL, with OpenSM untouched, for lack of memory or threads. */
struct service *service_start(osm_opensm_t *osm);
void service_stop(struct service *service);

/* From OpenSM's sweeping thread, with its lock free. */
void service_sweep_starts(struct service *service);
void service_reload(struct service *service);
void service_sweep_ended(struct service *service);

#endif
