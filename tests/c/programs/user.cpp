// The headers as C++, and an operator that several threads use at once.

#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "conduction.h"
#include "sample.h"
#include "sample.h"

int main() {
  const double x[] = {0, 6};
  const int32_t cell[] = {0, 1};
  sample_device *device;
  sample_mesh *mesh;
  sample_space *space;
  sample_operator *op;
  if (sample_device_create_cpu(2, &device) || sample_mesh_create(1, x, 2, &mesh) ||
      sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_LINE, 2, cell, 2, nullptr) ||
      sample_space_create(mesh, SAMPLE_FAMILY_LAGRANGE, 1, 1, &space) || sample_mass_create(device, &op) ||
      sample_mass_set_s(op, space) || sample_mass_set_density(op, 1) ||
      sample_operator_set_region(op, mesh, SAMPLE_REGION_CELLS, nullptr)) {
    return std::puts(sample_error_message()), 1;
  }
  int rights[4] = {};
  std::vector<std::thread> threads;
  for (int n = 0; n < 4; n++) {
    threads.emplace_back([&, n] {
      for (int i = 0; i < 100; i++) {
        double u[] = {double(n), 0}, v[2];
        const bool applies = !sample_mass_set_density(op, 1) && !sample_operator_apply(op, SAMPLE_MEMORY_HOST, u, 2, v, 2);
        // Each thread has its own message.
        sample_operator_apply(op, SAMPLE_MEMORY_HOST, u, -1 - n, v, 2);
        const bool is_own = std::string(sample_error_message()).find(std::to_string(-1 - n)) != std::string::npos;
        rights[n] += applies && is_own && v[1] > n - 1e-12 && v[1] < n + 1e-12;
      }
    });
  }
  for (auto &thread : threads) thread.join();
  if (rights[0] + rights[1] + rights[2] + rights[3] == 400) std::puts("passed");
}
