typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

// `bug` is 1 to plant the kernel's bug, and 0 for its correct twin.
struct Args {
    u32* in;
    u32* out;
    u32 count;
    u32 bug;
};

constexpr u32 THREADS = 256;

#define KERNEL(name) extern "C" __global__ void __launch_bounds__((THREADS)) name(Args args)

__device__ __forceinline__ u32 global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
