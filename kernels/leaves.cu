// Sums each leaf's derivatives precisely, and adds the finished tree to the scores.

// Sums for this many nodes gather in shared memory. Later nodes are many, so they are seldom contended.
constexpr u32 SHARED_NODES = 1024;

KERNEL leaf_sums(LeafSumsArgs args) {
  __shared__ SharedSum sums[2 * SHARED_NODES];
  const u32 shared_sums = 2 * min(args.node_count, SHARED_NODES);
  FOR_EACH_IN_BLOCK(index, shared_sums) sums[index] = {0, 0};
  __syncthreads();

  FOR_EACH_ROW(row, args.rows) {
    const u32 node = route_row(args.routing, row);
    const i64 gradient = __double2ll_rn(args.derivatives.gradients[row] * args.gradient_scale);
    const i64 hessian = __double2ll_rn(args.derivatives.hessians[row] * args.hessian_scale);
    if (node < SHARED_NODES) {
      sums[2 * node].add(gradient);
      sums[2 * node + 1].add(hessian);
    } else {
      atomicAdd(&args.sums[2 * node], static_cast<u64>(gradient));
      atomicAdd(&args.sums[2 * node + 1], static_cast<u64>(hessian));
    }
  }
  __syncthreads();

  FOR_EACH_IN_BLOCK(index, shared_sums) sums[index].flush_to(&args.sums[index]);
}

KERNEL add_leaves(AddLeavesArgs args) {
  FOR_EACH_ROW(row, args.rows) args.scores[row] += args.values[args.nodes[row]];
}
