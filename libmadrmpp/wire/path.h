#ifndef LIBMADRMPP_WIRE_PATH_H
#define LIBMADRMPP_WIRE_PATH_H

#include "libmadrmpp/wire/record.h"

/* Of struct madrmpp_path. */
extern const struct wire_record path_layout;

#endif
