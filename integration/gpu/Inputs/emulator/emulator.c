// Runs GPU kernels on the CPU, with one thread for each of theirs.

#define _GNU_SOURCE

#include "arithmetic.h"
#include "host.h"
#include "warps.h"
