// Makes the C interface of a class that talks to one device, and throws when that fails.
#pragma once

#include <array>
#include <cstdio>
#include <exception>
#include <span>

#include "backends/gpu/plugin.h"

namespace samebits::detail::gpu {

template <class Body>
Failure caught(const Body& body) noexcept {
  // It has no destructor, since calls still come at exit, after those of the thread have run.
  thread_local std::array<char, 1024> message;
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(message.data(), message.size(), "%s", error.what());
    return message.data();
  }
}

/// A device is never closed: drivers shut down in an order of their own at exit.
template <class Driver>
struct Exports {
  static Driver& of(void* device) { return *static_cast<Driver*>(device); }

  static Failure count(int* devices) {
    return caught([&] { *devices = Driver::count(); });
  }
  static Failure open(int index, void** device, Facts* facts) {
    return caught([&] { *device = new Driver(index, *facts); });
  }
  static Failure allocate(void* device, Index bytes, void** address) {
    return caught([&] { *address = of(device).allocate(bytes); });
  }
  static Failure release(void* device, void* address) {
    return caught([&] { of(device).release(address); });
  }
  static Failure zero(void* device, void* address, Index bytes) {
    return caught([&] { of(device).zero(address, bytes); });
  }
  static Failure copy(void* device, const void* from, void* to, Index bytes, Crossing crossing) {
    return caught([&] { of(device).copy(from, to, bytes, crossing); });
  }
  static Failure launch(void* device, const Tables* tables, const Launch* launches, int count) {
    return caught([&] { of(device).launch(*tables, {launches, launches + count}); });
  }
  static Failure precede(void* device, std::intptr_t stream) {
    return caught([&] { of(device).precede(stream); });
  }
  static Failure wait(void* device, bool for_other_libraries) {
    return caught([&] { of(device).wait(for_other_libraries); });
  }

  static const Plugin* plugin() {
    static const Plugin all = {SAMEBITS_VERSION, count,   open, allocate, release, zero, copy,
                               launch,           precede, wait};
    return &all;
  }
};

}  // namespace samebits::detail::gpu
