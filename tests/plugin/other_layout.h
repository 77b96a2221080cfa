/* Makes OpenSM's headers those of the same version, built with the other choice of PerfMgr. */
#include <opensm/osm_config.h>

#ifdef ENABLE_OSM_PERF_MGR
#undef ENABLE_OSM_PERF_MGR
#else
#define ENABLE_OSM_PERF_MGR 1
#endif
