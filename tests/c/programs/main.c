// Calls every function of the C interface. The arguments are a device's name, and the stand-in's file if that is it.

#include "support.h"

int main(int argc, char **argv) {
  CHECK(argc >= 2);
  open_device(argv[1], argv[2]);
  test_memory(own_memory);
  if (own_memory != HOST) test_memory(HOST);
  test_errors();
  if (stand_in_fail) {
    // Each further kernel would take the stand-in a second or two to compile.
    test_failures_of_the_card();
  } else {
    test_parameters();
    test_elements();
    test_spaces();
  }
  close_device();
  puts("passed");
  return 0;
}
