// Adds listed rows to their jobs' histograms.
//
// A block takes a span of the list and two groups. In shared memory a bin is 32 cells, one to a bank:
// gradients, then hessians, of 16 features. A warp holds 16 rows of each group, and each row starts at
// another lane or plane, so its 32 atomics fall in 32 banks however skewed the codes are.

constexpr u32 SHARED_BINS = 256;
constexpr u32 BANKS = 32;
constexpr u32 PLANE_BANKS = BANKS / 2;

struct RowCodes {
  u64 low, high;
  u32 bits;

  DEVICE u32 operator[](u32 lane) const {
    const u32 bit = lane * bits;
    return static_cast<u32>((bit < 64 ? low : high) >> bit % 64) & ((1u << bits) - 1);
  }
};

DEVICE RowCodes load_codes(const u32* codes, const Group& group, u32 row) {
  const u32* words = codes + group.first_word + static_cast<u64>(row) * group.stride;
  RowCodes loaded = {words[0], 0, group.bits};
  if (group.bits >= 8) loaded.low |= static_cast<u64>(words[1]) << 32;
  if (group.bits == 16) loaded.high = static_cast<u64>(words[3]) << 32 | words[2];
  return loaded;
}

// `cells` starts at the group's first bank, and `bins` at its first bin in global memory.
DEVICE void add_row(const HistogramArgs& args, const Group& group, u32 used_lanes, Entry entry, u32* cells,
                    u64* bins) {
  const RowCodes codes = load_codes(args.codes, group, entry.row);
  const bool is_large = entry.packed == TOO_LARGE;
  const Pair<i64> steps = steps_of(args.batch, entry);
  const u32 row_in_warp = threadIdx.x / 2 % PLANE_BANKS;
  const u32 first_plane = row_in_warp / LANES;
  const u32 first = static_cast<u32>(first_plane == 0 ? steps.gradient : steps.hessian);
  const u32 second = static_cast<u32>(first_plane == 0 ? steps.hessian : steps.gradient);
#pragma unroll
  for (u32 turn = 0; turn < LANES; turn++) {
    const u32 lane = (row_in_warp + turn) % LANES;
    if ((used_lanes >> lane & 1) == 0) continue;
    const u32 code = codes[lane];
    if (is_large || code >= SHARED_BINS) {
      atomicAdd(&bins[code * BIN_CELLS + lane], static_cast<u64>(steps.gradient));
      atomicAdd(&bins[code * BIN_CELLS + LANES + lane], static_cast<u64>(steps.hessian));
    } else {
      atomicAdd(&cells[code * BANKS + first_plane * PLANE_BANKS + lane], first);
      atomicAdd(&cells[code * BANKS + (1 - first_plane) * PLANE_BANKS + lane], second);
    }
  }
}

// Widens the shared cells into the job's histogram and leaves them zero.
DEVICE void flush_cells(u32* cells, u32 cell_count, const Group* groups, u64* histogram) {
  FOR_EACH_IN_BLOCK(index, cell_count) {
    const u32 sum = cells[index];
    if (sum == 0) continue;
    cells[index] = 0;
    const u32 plane = index % BANKS / PLANE_BANKS;
    const u64 bin = groups[index % PLANE_BANKS / LANES].first_bin + index / BANKS;
    const i64 widened = plane == 0 ? static_cast<i64>(static_cast<i32>(sum)) : static_cast<i64>(sum);
    atomicAdd(&histogram[bin * BIN_CELLS + plane * LANES + index % LANES], static_cast<u64>(widened));
  }
}

KERNEL histogram(HistogramArgs args) {
  __shared__ u32 cells[SHARED_BINS * BANKS];
  // Neighbouring blocks read the same rows, which then come from the cache.
  const u32 pairs = (args.group_count + 1) / 2;
  const u32 first_group = blockIdx.x % pairs * 2;
  const u32 spans = gridDim.x / pairs;
  const u32 listed = args.batch.starts[args.batch.jobs];
  const u64 span_rows = max((listed + spans - 1) / spans, MIN_SPAN_ROWS);
  if (blockIdx.x / pairs * span_rows >= listed) return;
  u32 start = static_cast<u32>(blockIdx.x / pairs * span_rows);
  const u32 span_end = min(start + static_cast<u32>(span_rows), listed);

  // Groups are sorted by their bins, so the first of the two has the most.
  const u32 cell_count = min(args.groups[first_group].bins, SHARED_BINS) * BANKS;
  FOR_EACH_IN_BLOCK(index, cell_count) cells[index] = 0;
  const u32 side = threadIdx.x % 2;
  const bool has_group = first_group + side < args.group_count;
  const Group group = args.groups[has_group ? first_group + side : first_group];
  u32 used_lanes = 0;
  for (u32 lane = 0; has_group && lane < group.lanes; lane++) {
    used_lanes |= passes(args.features, args.lanes[(first_group + side) * LANES + lane].feature) << lane;
  }

  while (start < span_end) {
    const u32 job = job_at(args.batch, start);
    const u32 end = min(args.batch.starts[job + 1], span_end);
    u64* histogram = args.batch.histograms + job * args.batch.histogram_bins * BIN_CELLS;
    __syncthreads();
    for (u32 index = start + threadIdx.x / 2; used_lanes != 0 && index < end; index += BLOCK / 2) {
      add_row(args, group, used_lanes, args.batch.entries[index], cells + side * LANES,
              histogram + group.first_bin * BIN_CELLS);
    }
    __syncthreads();
    flush_cells(cells, cell_count, args.groups + first_group, histogram);
    start = end;
  }
}
