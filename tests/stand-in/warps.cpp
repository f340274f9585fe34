// The operations that a warp does together. Each is written from its vendor's description of which lane holds what.

namespace warps {

// Waits for the whole warp, and returns this thread's lane. All lanes' operands are then in `executor::published`.
static unsigned Meet(int place, double first, double second = 0, double third = 0) {
  executor::Fiber &fiber = executor::fibers[executor::thread];
  fiber.operands = {first, second, third};
  fiber.waits_for_warp = true;
  standin_barrier(place);
  return executor::thread % executor::card->warp_size;
}

static void Require(bool holds, const char *instruction) {
  const Card &card = *executor::card;
  if (holds && executor::threads % card.warp_size == 0) return;
  executor::failure = holds ? Format("`%s` needs whole warps", instruction) : Format("%s has no `%s`", card.architecture.c_str(), instruction);
  executor::Abort();
}

}  // namespace warps

EXPORT double standin_shuffle(int place, double value, int source, int width) {
  const unsigned lane = warps::Meet(place, value);
  return executor::published[lane / width * width + source % width][0];
}

// The PTX manual's "Matrix Fragments" for mma.m8n8k4 and mma.m16n8k4 with .f64. With group = lane / 4 and t = lane % 4,
// a_i is A[group + 8i][t], b is B[t][group], and c_i is C[group + 8 (i / 2)][2t + i % 2].
EXPORT void standin_mma(int place, int rows, double *c, double a0, double a1, double b) {
  const std::string &architecture = executor::card->architecture;
  warps::Require(architecture == "sm_90" || (architecture == "sm_80" && rows == 8), "mma");
  const unsigned lane = warps::Meet(place, a0, a1, b) ^ executor::card->confuses_lanes;
  const auto a_at = [](int row, int k) { return executor::published[row % 8 * 4 + k][row / 8]; };
  const auto b_at = [](int k, int column) { return executor::published[column * 4 + k][2]; };
  for (int i = 0; i < rows / 4; i++)
    for (int k = 0; k < 4; k++) c[i] += a_at(lane / 4 + 8 * (i / 2), k) * b_at(k, 2 * (lane % 4) + i % 2);
}

// AMD's matrix instruction calculator, for v_mfma_f64_16x16x4_f64 on gfx90a and gfx942. A[i][k] is in lane 16k + i, B[k][j]
// in lane 16k + j, and C[i][j] in the pair of registers i / 4 of lane 16 (i % 4) + j.
EXPORT void standin_mfma(int place, double *c, double a, double b) {
  warps::Require(executor::card->architecture.rfind("gfx90a", 0) == 0, "mfma");
  const unsigned lane = warps::Meet(place, a, b) ^ executor::card->confuses_lanes;
  for (unsigned i = 0; i < 16; i++)
    for (unsigned j = lane % 16, k = 0; k < 4 && 16 * (i % 4) + j == lane; k++)
      c[i / 4] += executor::published[16 * k + i][0] * executor::published[16 * k + j][1];
}
