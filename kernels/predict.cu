// Scores one window of raw rows. A thread takes a row through the trees in order, as the CPU does.

KERNEL predict(PredictArgs args) {
  const Strip strip = args.window.strips[blockIdx.x];
  FOR_EACH_IN_STRIP(row, strip) {
    f64* margins = args.margins + static_cast<u64>(strip.first_row + row) * args.outputs;
    for (u32 output = 0; output < args.outputs; output++) margins[output] = 0;
    for (u32 index = 0; index < args.tree_count; index++) {
      const ForestTree tree = args.trees[index];
      u32 position = tree.root;
      for (ForestNode node = args.nodes[position]; node.left != position; node = args.nodes[position]) {
        const f64 value = read_value(args.window, strip.first_column + node.column / 2, row);
        position = node.left + (value != value ? node.column % 2 : value >= node.threshold);
      }
      margins[tree.output] += args.values[position];
    }
    for (u32 output = 0; output < args.outputs; output++) margins[output] += args.base_margins[output];
  }
}
