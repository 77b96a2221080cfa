/* Makes OpenSM's headers claim another version. */
#include <opensm/osm_version.h>

#undef OSM_VERSION
#define OSM_VERSION "OpenSM 0.0.1"
