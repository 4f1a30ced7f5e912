// What the families of large products and of factorisations need beside prelude.h.
#pragma once

#include "backends/cpu/thread_room.h"
#include "backends/host/factors/elimination.h"
#include "backends/host/factors/factors.h"
