// Scores one window of raw rows. A thread takes a row through the trees in order, as the CPU does.

// Rust's ForestNode explains categorical splits.
constexpr u32 CATEGORICAL = 1u << 31;

DEVICE bool goes_right(const PredictArgs& args, const ForestNode& node, f64 value) {
  if (value != value) return node.column % 2;
  if (node.column < CATEGORICAL) return value >= node.threshold;
  const u64 set = __double_as_longlong(node.threshold);
  if (value < 0 || value >= static_cast<u32>(set)) return false;
  const u32 code = static_cast<u32>(value);
  return args.category_words[(set >> 32) + code / 32] >> code % 32 & 1;
}

KERNEL predict(PredictArgs args) {
  const Strip strip = args.window.strips[blockIdx.x];
  FOR_EACH_IN_STRIP(row, strip) {
    f64* margins = args.margins + static_cast<u64>(strip.first_row + row) * args.outputs;
    for (u32 output = 0; output < args.outputs; output++) margins[output] = 0;
    for (u32 index = 0; index < args.tree_count; index++) {
      const ForestTree tree = args.trees[index];
      u32 position = tree.root;
      for (ForestNode node = args.nodes[position]; node.left != position; node = args.nodes[position]) {
        const f64 value = read_value(args.window, strip.first_column + node.column % CATEGORICAL / 2, row);
        position = node.left + goes_right(args, node, value);
      }
      margins[tree.output] += args.values[position];
    }
    for (u32 output = 0; output < args.outputs; output++) margins[output] += args.base_margins[output];
  }
}
