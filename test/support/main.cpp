#define CATCH_CONFIG_RUNNER
#include "pmc/test/support/catch.hpp"

// Catch2 returns the count of failures, which could be mistaken for the status that means skipped.
int main(int argc, char** argv) try {
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
