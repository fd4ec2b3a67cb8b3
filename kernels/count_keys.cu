// The sliding-window sketch: counts the keys in one window. Counts add up from window to window.

// Weights for this many cells gather in shared memory. A strip's total weight fits in 32 bits.
constexpr u32 SHARED_KEY_CELLS = 8192;

DEVICE u64 key_of(f64 value) {
  const i64 bits = __double_as_longlong(value == 0 ? 0.0 : value);
  return static_cast<u64>(bits) ^ (static_cast<u64>(bits >> 63) | 1ull << 63);
}

// An extreme soon stops changing, so looking first saves nearly every atomic.
DEVICE void raise_to(u64* extreme, u64 value) {
  if (__ldcg(extreme) < value) atomicMax(extreme, value);
}

KERNEL count_keys(CountKeysArgs args) {
  __shared__ u32 weights[SHARED_KEY_CELLS];
  FOR_EACH_IN_BLOCK(cell, SHARED_KEY_CELLS) weights[cell] = 0;
  __syncthreads();

  const Strip strip = args.window.strips[blockIdx.x];
  const KeyRange* ranges = args.ranges + args.range_starts[strip.tag];
  const u32 range_count = args.range_starts[strip.tag + 1] - args.range_starts[strip.tag];
  Cell* cells = args.cells + static_cast<u64>(strip.tag) * args.cells_per_request;
  FOR_EACH_IN_STRIP(row, strip) {
    const f64 value = read_value(args.window, strip.first_column, row);
    const u32 weight =
        args.is_weighted ? static_cast<u32>(read_value(args.window, strip.first_column + 1, row)) : 1;
    if (value != value || weight == 0) continue;
    const u64 key = key_of(value);
    const u32 found = partition_point(range_count, [&](u32 range) { return ranges[range].last < key; });
    if (found == range_count || key < ranges[found].start) continue;

    const u32 cell =
        ranges[found].first_cell + static_cast<u32>((key - ranges[found].start) >> ranges[found].shift);
    if (cell < SHARED_KEY_CELLS) {
      atomicAdd(&weights[cell], weight);
    } else {
      atomicAdd(&cells[cell].weight, static_cast<u64>(weight));
    }
    raise_to(&cells[cell].not_lowest, ~key);
    raise_to(&cells[cell].highest, key);
  }
  __syncthreads();

  FOR_EACH_IN_BLOCK(cell, SHARED_KEY_CELLS) {
    if (weights[cell] != 0) atomicAdd(&cells[cell].weight, static_cast<u64>(weights[cell]));
  }
}
