// For Catch2 2, which has no library with a main.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
