// Computes each row's derivatives and rounds them to integers.

constexpr u32 EXPONENTS = 256;

KERNEL fill_scores(FillScoresArgs args) {
  FOR_EACH_ROW(row, args.rows) args.scores[row] = args.score;
}

KERNEL copy_scores(CopyScoresArgs args) {
  FOR_EACH_ROW(row, args.rows) args.to[row] = args.from[row];
}

KERNEL normalise(NormaliseArgs args) {
  FOR_EACH_ROW(row, args.rows) {
    f32 normaliser = args.scores[row];
    for (u64 output = 1; output < args.outputs; output++) {
      normaliser = softmax_normaliser(normaliser, args.scores[output * args.rows + row]);
    }
    args.normalisers[row] = normaliser;
  }
}

DEVICE u32 exponent_of(f32 value) { return __float_as_uint(value) >> 23 & (EXPONENTS - 1); }

DEVICE Pair<f32> sampled(const Sample& sample, Pair<f32> derivatives, u32 key) {
  if (sample.reach != 0)
    return sample_by_gradient(derivatives, draw(key, sample.draw.salt), sample.reach, sample.least);
  return passes(sample.draw, key) ? derivatives : Pair<f32>{0, 0};
}

KERNEL gradients(GradientsArgs args) {
  __shared__ u32 counts[2 * EXPONENTS];
  FOR_EACH_IN_BLOCK(index, 2 * EXPONENTS) counts[index] = 0;
  __syncthreads();

  FOR_EACH_ROW(row, args.rows) {
    const f32 weight = args.weights == nullptr ? 1.0f : args.weights[row];
    const f32 extra = args.extras == nullptr ? args.extra : args.extras[row];
    Pair<f32> found =
        args.loss == GIVEN
            ? Pair<f32>{args.derivatives.gradients[row], args.derivatives.hessians[row]}
            : loss_derivatives(args.loss, args.scores[row], args.labels[row], weight, args.parameter, extra);
    if (weight == 0) found = {0, 0};
    if (args.keys != nullptr) found = sampled(args.sample, found, args.keys[row]);
    args.derivatives.gradients[row] = found.gradient;
    args.derivatives.hessians[row] = found.hessian;
    atomicAdd(&counts[exponent_of(found.gradient)], 1u);
    atomicAdd(&counts[EXPONENTS + exponent_of(found.hessian)], 1u);
  }
  __syncthreads();

  FOR_EACH_IN_BLOCK(index, 2 * EXPONENTS) {
    if (counts[index] != 0) atomicAdd(&args.exponent_counts[index], static_cast<u64>(counts[index]));
  }
}

KERNEL pack_derivatives(PackArgs args) {
  __shared__ SharedSum totals[2];
  if (threadIdx.x < 2) totals[threadIdx.x] = {0, 0};
  __syncthreads();

  Pair<i64> sum = {0, 0};
  FOR_EACH_ROW(row, args.rows) {
    const Pair<f32> steps = coarse(args.derivatives, args.scales, row);
    const Pair<i64> whole = {static_cast<i64>(steps.gradient), static_cast<i64>(steps.hessian)};
    const bool fits = fabsf(steps.gradient) <= MAX_PACKED_GRADIENT && steps.hessian <= MAX_PACKED_HESSIAN;
    args.packed[row] =
        fits ? static_cast<u32>(whole.gradient) << 16 | static_cast<u32>(whole.hessian) : TOO_LARGE;
    args.nodes[row] = 0;
    sum = {sum.gradient + whole.gradient, sum.hessian + whole.hessian};
  }
  totals[0].add(sum.gradient);
  totals[1].add(sum.hessian);
  __syncthreads();

  if (threadIdx.x < 2) totals[threadIdx.x].flush_to(&args.total[threadIdx.x]);
}
