#ifndef CMD_MADFABRIC_COMMANDS_H
#define CMD_MADFABRIC_COMMANDS_H

#include "cmd/common/cli.h"

#endif
