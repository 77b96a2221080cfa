#ifndef CMD_MADFABRIC_COMMANDS_H
#define CMD_MADFABRIC_COMMANDS_H

#include "cmd/common/cli.h"

extern const struct cli_command generate_command;
extern const struct cli_command inspect_command;

#endif
