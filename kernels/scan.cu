// Finds each node's best split. A block takes one group of one job: its built node, then the sibling.
// Each lane's bins are cut into segments, one to a thread.

constexpr u32 SEGMENTS = BLOCK / LANES;

// The order that Rust's Split prescribes.
DEVICE bool is_better(const Candidate& one, const Candidate& other) {
  if (one.score != other.score) return one.score > other.score;
  if (one.feature != other.feature) return one.feature < other.feature;
  if (one.bin != other.bin) return one.bin < other.bin;
  return one.missing_goes_left > other.missing_goes_left;
}

// Every thread of the block must call this. Thread 0 writes the result.
DEVICE void store_best_of_block(const Candidate& mine, Candidate* result) {
  constexpr u32 RUN = 16;
  __shared__ Candidate candidates[BLOCK];
  candidates[threadIdx.x] = mine;
  for (u32 readers = BLOCK / RUN; readers >= 1; readers /= RUN) {
    __syncthreads();
    if (threadIdx.x >= readers) continue;
    u32 best = threadIdx.x;
    for (u32 other = best + readers; other < readers * RUN; other += readers) {
      if (is_better(candidates[other], candidates[best])) best = other;
    }
    if (best != threadIdx.x) candidates[threadIdx.x] = candidates[best];
  }
  if (threadIdx.x == 0) *result = candidates[0];
  __syncthreads();
}

// One lane of a built histogram or, given its parent's, of its sibling's.
struct LaneBins {
  const i64* built;
  const i64* parent;

  DEVICE Pair<i64> operator[](u32 bin) const {
    const Pair<i64> sums = {built[bin * BIN_CELLS], built[bin * BIN_CELLS + LANES]};
    if (parent == nullptr) return sums;
    return {parent[bin * BIN_CELLS] - sums.gradient, parent[bin * BIN_CELLS + LANES] - sums.hessian};
  }
};

DEVICE Pair<i64> operator+(Pair<i64> one, Pair<i64> other) {
  return {one.gradient + other.gradient, one.hessian + other.hessian};
}

DEVICE Pair<f64> to_f64(Pair<i64> sums) {
  return {static_cast<f64>(sums.gradient), static_cast<f64>(sums.hessian)};
}

DEVICE ColumnRule rule_of(const Scanning& page, u32 lane) {
  return page.rules == nullptr ? ColumnRule{} : page.rules[lane];
}

// Rust's NodeLimits explains the rule.
DEVICE bool allows(const NodeLimits& limits, u32 feature, const ColumnRule& rule) {
  const InteractionGroups &path = limits.groups, &own = rule.groups;
  const bool may_follow = limits.last_feature == ~0u || limits.last_feature == feature ||
                          ((path.first & own.first) | (path.second & own.second) | (path.third & own.third) |
                           (path.fourth & own.fourth)) != 0;
  return may_follow && passes(limits.sample.tree, feature) && passes(limits.sample.level, feature) &&
         passes(limits.sample.node, feature);
}

DEVICE f64 score_of(const Scoring& scoring, const Target& target, Pair<i64> left, i32 direction) {
  const Pair<f64> total = to_f64({target.gradient, target.hessian});
  if (!scoring.is_bounded)
    return split_score(to_f64(left), total, scoring.l1, scoring.l2, scoring.min_child_hessian);
  return bounded_gain(to_f64(left), total, scoring.l1, scoring.l2, scoring.min_child_hessian,
                      target.limits.low, target.limits.high, direction);
}

DEVICE void scan_node(const Scanning& page, const Group& group, LaneBins bins, const Target& target,
                      Candidate* result) {
  __shared__ Pair<i64> segment_sums[BLOCK];
  const u32 lane = threadIdx.x % LANES, segment = threadIdx.x / LANES;
  const u32 feature = page.lanes[blockIdx.x * LANES + lane].feature;
  const ColumnRule rule = rule_of(page, blockIdx.x * LANES + lane);
  const bool is_open = lane < group.lanes && rule.last_category == 0 && allows(target.limits, feature, rule);
  const u32 segment_bins = (group.bins + SEGMENTS - 1) / SEGMENTS;
  const u32 start = segment * segment_bins, end = is_open ? min(start + segment_bins, group.bins) : 0;
  Pair<i64> left = {0, 0};
  for (u32 bin = start; bin < end; bin++) left = left + bins[bin];
  segment_sums[threadIdx.x] = left;
  __syncthreads();

  Candidate best = {};
  if (start < end) {
    left = {0, 0};
    for (u32 earlier = 0; earlier < segment; earlier++) left = left + segment_sums[earlier * LANES + lane];
    const Pair<i64> missing = bins[0];
    const u32 saw_missing = missing.gradient != 0 || missing.hessian != 0;
    const auto consider = [&](u32 bin, Pair<i64> sums, u32 missing_goes_left) {
      const f64 score = score_of(page.scoring, target, sums, rule.direction);
      if (score > best.score && (rule.direction == 0 || bin < rule.last_bin))
        best = {score, sums.gradient, sums.hessian, feature, bin, missing_goes_left, saw_missing};
    };
    for (u32 bin = start; bin < end; bin++) {
      left = left + bins[bin];
      consider(bin, left, 1);
      if (saw_missing) consider(bin, {left.gradient - missing.gradient, left.hessian - missing.hessian}, 0);
    }
  }
  store_best_of_block(best, result);
}

KERNEL scan(ScanArgs args) {
  const Scanning& page = args.page;
  const Group group = page.groups[blockIdx.x];
  const ScanJob job = page.jobs[blockIdx.y];
  const u64 first_cell = group.first_bin * BIN_CELLS;
  const i64* built = page.histograms + blockIdx.y * page.histogram_bins * BIN_CELLS + first_cell;
  Candidate* results = args.candidates + 2ull * blockIdx.y * gridDim.x + blockIdx.x;
  const u32 lane = threadIdx.x % LANES;

  scan_node(page, group, {built + lane, nullptr}, job.built, results);
  if (job.parent != nullptr) {
    const LaneBins sibling = {built + lane, job.parent + first_cell + lane};
    scan_node(page, group, sibling, job.sibling, results + gridDim.x);
  } else if (threadIdx.x == 0) {
    results[gridDim.x] = {};
  }

  // The scans ended with a barrier, so the parent's histogram may now become the sibling's.
  FOR_EACH_IN_BLOCK(cell, group.bins * BIN_CELLS) {
    if (job.keep != nullptr) job.keep[first_cell + cell] = built[cell];
    if (job.keep_sibling) job.parent[first_cell + cell] -= built[cell];
  }
}

// A block takes one node and picks among its groups.
KERNEL pick_splits(PickSplitsArgs args) {
  Candidate best = {};
  FOR_EACH_IN_BLOCK(group, args.group_count) {
    const Candidate candidate = args.candidates[blockIdx.x * args.group_count + group];
    if (is_better(candidate, best)) best = candidate;
  }
  store_best_of_block(best, &args.splits[blockIdx.x]);
}
