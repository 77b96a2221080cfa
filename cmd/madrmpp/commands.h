#ifndef CMD_MADRMPP_COMMANDS_H
#define CMD_MADRMPP_COMMANDS_H

#include "cmd/common/cli.h"

#endif
