// The uninstrumented half of a kernel library: its variables, and the functions that g++'s sanitizers call.
#include "abi.h"

extern "C" {

// Outside .bss, or a kernel that uses these would seem to use the first shared variable.
SIM_EXPORT __attribute__((section(".data"))) sim::Indices sim_indices;
SIM_EXPORT __attribute__((section(".data"))) sim::Hooks sim_hooks;

// The linker puts this file's .bss before the kernels' and common symbols after it, so these two keep
// the gaps at both ends of the shared variables mapped.
char sim_leading_gap[SIM_SHARED_SPACING / 2];
SIM_EXPORT __attribute__((common, aligned(SIM_SHARED_SPACING))) char sim_dynamic_shared[2 * SIM_SHARED_SPACING];

#ifdef SIM_CHECKED

#define REPORT(address, bytes, kind)                                                      \
    sim_hooks.access(sim_hooks.launch, address, bytes, kind, __builtin_return_address(0))

#define SIZED_HOOKS(bytes)                                                          \
    void __tsan_read##bytes(void* address) { REPORT(address, bytes, sim::READ); }   \
    void __tsan_write##bytes(void* address) { REPORT(address, bytes, sim::WRITE); }

SIZED_HOOKS(1)
SIZED_HOOKS(2)
SIZED_HOOKS(4)
SIZED_HOOKS(8)
SIZED_HOOKS(16)

void __tsan_read_range(void* address, size_t bytes) { REPORT(address, bytes, sim::READ); }
void __tsan_write_range(void* address, size_t bytes) { REPORT(address, bytes, sim::WRITE); }
// Every instrumented file calls this when it is loaded.
void __tsan_init() {}

void* __real_memcpy(void* to, const void* from, size_t bytes);
void* __real_memset(void* to, int value, size_t bytes);

void* __wrap_memcpy(void* to, const void* from, size_t bytes) {
    REPORT(from, bytes, sim::READ);
    REPORT(to, bytes, sim::WRITE);
    return __real_memcpy(to, from, bytes);
}

void* __wrap_memset(void* to, int value, size_t bytes) {
    REPORT(to, bytes, sim::WRITE);
    return __real_memset(to, value, bytes);
}

#define TRAP(handler, kind)                                                                                          \
    void __ubsan_handle_##handler##_abort() { sim_hooks.trap(sim_hooks.launch, kind, __builtin_return_address(0)); }

TRAP(type_mismatch_v1, sim::MISALIGNED)
TRAP(out_of_bounds, sim::ARRAY_INDEX)
TRAP(divrem_overflow, sim::DIVISION)
TRAP(shift_out_of_bounds, sim::SHIFT)
TRAP(float_cast_overflow, sim::FLOAT_TO_INTEGER)

#endif
}
