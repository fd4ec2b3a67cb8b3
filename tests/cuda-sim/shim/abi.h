// What a kernel library shares with the driver. src/abi.rs has the same layouts.
#pragma once

typedef __SIZE_TYPE__ size_t;

struct uint3 {
    unsigned x, y, z;
};

// Each __shared__ variable starts on a multiple of this, so an overrun lands in a gap and not in a neighbour.
#define SIM_SHARED_SPACING 131072
#define SIM_EXPORT __attribute__((visibility("default")))

namespace sim {

enum Access : unsigned { READ, WRITE, ATOMIC_READ, ATOMIC_UPDATE };
enum Trap : unsigned { MISALIGNED, ARRAY_INDEX, DIVISION, SHIFT, FLOAT_TO_INTEGER };

struct Indices {
    uint3 thread, block, block_size, grid_size;
};

struct Hooks {
    const void* launch;
    void (*barrier)(const void* launch, const char* site);
    const unsigned long long* (*exchange)(const void* launch, const char* site, unsigned mask,
                                          unsigned long long value, bool orders_memory);
    void (*access)(const void* launch, const volatile void* address, size_t bytes, Access, const void* caller);
    void (*trap)(const void* launch, Trap, const void* caller);
};

struct Kernel {
    const char* name;
    void (*enter)(const void* arguments);
    size_t argument_bytes;
    size_t max_threads;
};

}  // namespace sim
