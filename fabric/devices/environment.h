/* How madfabric tells a program's preload library what to play. */
#ifndef FABRIC_DEVICES_ENVIRONMENT_H
#define FABRIC_DEVICES_ENVIRONMENT_H

#define NODE_VARIABLE "MADFABRIC_NODE"
#define NO_UMAD_VARIABLE "MADFABRIC_NO_UMAD"

#endif
