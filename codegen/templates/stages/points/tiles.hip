// On matrix units, an element's four threads take four points in each round. A tile is the rounds that one product gives.

constexpr int TILE_ROUNDS = units::RESULTS, NUM_TILES = (LINE + TILE_ROUNDS - 1) / TILE_ROUNDS;
constexpr int LAST_TILE_ROUNDS = LINE - (NUM_TILES - 1) * TILE_ROUNDS;

// One of the ELEMS_PER_THREAD elements that this thread has a share in.
INLINE Element OwnElement(const Launch &launch, u32 block, Scalar *shared, int own) {
  const int warp = threadIdx.x / units::LANES, lane = threadIdx.x % units::LANES;
  const int slot = (warp * ELEMS_PER_THREAD + own) * (units::LANES / 4) + units::Slot(lane);
  return Element(launch, block, shared, slot, units::Thread(lane));
}
