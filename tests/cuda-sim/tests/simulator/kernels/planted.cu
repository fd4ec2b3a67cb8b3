// Each kernel runs as two blocks of THREADS, with `count` written words in `in` and as many unwritten in `out`.

struct Triple {
    u32 a, b, c;
};

// Large enough for g++ to copy it with a library call.
struct Slab {
    u32 words[2100];
};

KERNEL(global_write_past_end) { args.out[global_thread() + args.bug] = 1; }

KERNEL(global_write_before_start) { (args.out - args.bug)[global_thread()] = 1; }

KERNEL(global_read_past_end) { args.out[global_thread()] = args.in[global_thread() + args.bug]; }

KERNEL(global_read_far_past_end) { args.out[global_thread()] = args.in[global_thread() + args.bug * 20000]; }

KERNEL(global_atomic_past_end) { atomicAdd(args.in + global_thread() + args.bug, 1u); }

KERNEL(struct_copy_past_end) {
    if (global_thread() == 0) *(Triple*)args.out = *(Triple*)(args.in + args.count - 3 + args.bug);
}

KERNEL(memset_past_end) {
    if (global_thread() == 0) memset(args.out, 0, args.count * 4 + args.bug);
}

KERNEL(memcpy_past_end) {
    if (global_thread() == 0) memcpy(args.out, args.in + args.bug, args.count * 4);
}

__device__ __forceinline__ void store(u32* to, u32 index, u32 value) { to[index] = value; }

KERNEL(shared_write_past_end) {
    __shared__ u32 tile[THREADS], neighbour[THREADS];
    neighbour[threadIdx.x] = 0;
    store(tile, threadIdx.x + args.bug, 1);
    args.out[global_thread()] = neighbour[threadIdx.x];
}

KERNEL(shared_read_before_start) {
    __shared__ u32 tile[THREADS];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    args.out[global_thread()] = *(tile + threadIdx.x - args.bug);
}

KERNEL(shared_row_overrun) {
    __shared__ u32 rows[2][THREADS];
    rows[0][threadIdx.x + args.bug] = 1;
    args.out[global_thread()] = rows[0][threadIdx.x + args.bug];
}

KERNEL(local_array_overrun) {
    u32 local[4];
    for (u32 i = 0; i < 4; ++i) local[i] = args.in[i];
    args.out[global_thread()] = local[threadIdx.x % 4 + args.bug];
}

KERNEL(dynamic_shared_overrun) {
    extern __shared__ u32 words[];
    words[threadIdx.x + args.bug] = 1;
    args.out[global_thread()] = words[threadIdx.x + args.bug];
}

KERNEL(global_writes_from_two_blocks) { args.out[args.bug ? threadIdx.x : global_thread()] = blockIdx.x; }

KERNEL(global_read_from_another_block) {
    args.in[global_thread()] = 1;
    __syncthreads();
    args.out[global_thread()] = args.in[global_thread() ^ (args.bug ? THREADS : 1)];
}

KERNEL(global_read_without_barrier) {
    args.in[global_thread()] = 1;
    if (!args.bug) __syncthreads();
    args.out[global_thread()] = args.in[global_thread() ^ 64];
}

KERNEL(global_plain_read_beside_atomics) {
    atomicMax(args.in, global_thread());
    args.out[global_thread()] = args.bug ? *args.in : __ldcg(args.in);
}

KERNEL(global_write_beside_atomic_reads) {
    if (global_thread() == 0) args.in[1 - args.bug] = 1;
    args.out[global_thread()] = __ldcg(args.in);
}

KERNEL(neighbouring_bytes) { ((u8*)args.out)[global_thread() >> args.bug] = 1; }

KERNEL(shared_read_without_barrier) {
    __shared__ u32 tile[THREADS];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = threadIdx.x;
    if (!args.bug) __syncthreads();
    args.out[global_thread()] = tile[THREADS - 1 - threadIdx.x];
}

KERNEL(shared_overwrite_while_others_read) {
    __shared__ u32 total;
    if (threadIdx.x == 0) total = 7;
    __syncthreads();
    args.out[global_thread()] = total;
    if (!args.bug) __syncthreads();
    if (threadIdx.x == 0) total = 0;
}

KERNEL(shared_add_without_atomic) {
    __shared__ u32 total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    if (args.bug) total += 1;
    else atomicAdd(&total, 1u);
}

KERNEL(shared_struct_cleared_without_barrier) {
    __shared__ Triple triples[THREADS];
    triples[threadIdx.x] = Triple{1, 2, 3};
    __syncthreads();
    triples[threadIdx.x] = Triple{};
    if (!args.bug) __syncthreads();
    args.out[global_thread()] = triples[threadIdx.x ^ 1].c;
}

KERNEL(lanes_without_syncwarp) {
    __shared__ u32 tile[THREADS];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = 1;
    if (!args.bug) __syncwarp();
    args.out[global_thread()] = tile[threadIdx.x ^ 1];
}

KERNEL(syncwarp_between_warps) {
    __shared__ u32 tile[THREADS];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = 1;
    __syncwarp();
    args.out[global_thread()] = tile[threadIdx.x ^ (args.bug ? 32 : 16)];
}

// A shuffle does not order memory. The writer is the lane that read first, whose own read must not hide the others.
KERNEL(shuffle_as_a_barrier) {
    if (global_thread() >= 32) return;
    bool first = atomicAdd(args.in, 1u) == 0;
    args.out[threadIdx.x] = __shfl_sync(~0u, args.in[1], 0);
    if (!args.bug) __syncwarp();
    if (first) args.in[1] = 5;
}

KERNEL(global_unwritten_read) {
    if (global_thread() != 300 || !args.bug) args.out[global_thread()] = 1;
    __syncthreads();
    args.in[global_thread()] = args.out[global_thread() ^ 1];
}

KERNEL(global_atomic_on_unwritten) { atomicAdd(args.bug ? args.out : args.in, 1u); }

KERNEL(global_word_partly_written) {
    for (u32 byte = args.bug; byte < 4; ++byte) ((u8*)args.out)[global_thread() * 4 + byte] = 1;
    __syncthreads();
    args.in[global_thread()] = args.out[global_thread()];
}

KERNEL(shared_unwritten_read) {
    __shared__ u32 tile[THREADS];
    if (threadIdx.x >= args.bug) tile[threadIdx.x] = 0;
    __syncthreads();
    args.out[global_thread()] = tile[threadIdx.x ^ 1];
}

KERNEL(shared_left_by_another_block) {
    __shared__ u32 value;
    // Whichever block runs first sets it.
    if (threadIdx.x == 0 && (atomicExch(args.in, 1u) == 0 || !args.bug)) value = 1;
    __syncthreads();
    args.out[global_thread()] = value;
}

KERNEL(large_copy_of_unwritten) {
    __shared__ Slab from, to;
    for (u32 i = threadIdx.x + args.bug; i < 2100; i += THREADS) from.words[i] = i;
    __syncthreads();
    if (threadIdx.x == 0) to = from;
}

KERNEL(misaligned_word) { args.out[global_thread()] = *(u32*)((u8*)args.in + 4 - args.bug); }

KERNEL(misaligned_vector) {
    uint4 four = *(uint4*)(args.in + 4 - 2 * args.bug);
    args.out[global_thread()] = four.x + four.w;
}

KERNEL(misaligned_atomic) { atomicAdd((u64*)(args.in + args.bug), 1ull); }

KERNEL(return_before_barrier) {
    if (threadIdx.x >= THREADS - args.bug) return;
    __syncthreads();
}

KERNEL(warps_at_different_barriers) {
    if ((args.bug ? threadIdx.x / 32 : blockIdx.x) == 0) {
        __syncthreads();
    } else {
        __syncthreads();
    }
}

KERNEL(barrier_in_uneven_loop) {
    for (u32 i = threadIdx.x; i < 2 * THREADS - args.bug; i += THREADS) __syncthreads();
}

KERNEL(lane_skips_shuffle) {
    if (threadIdx.x >= args.bug) args.out[global_thread()] = __shfl_xor_sync(~0u, threadIdx.x, 1);
}

KERNEL(partial_warp_mask) { __syncwarp(~0u >> args.bug); }

KERNEL(division_by_zero) { args.out[global_thread()] = args.count / (1 - args.bug); }

KERNEL(oversized_shift) { args.out[global_thread()] = args.count << (31 + args.bug); }

KERNEL(float_too_large) { args.out[global_thread()] = (u32)(args.bug * 1e10f); }
