#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
using Catch::Matchers::ContainsSubstring;
#else  // Catch2 2, as in Debian 12.
#include <catch2/catch.hpp>
#define ContainsSubstring Catch::Matchers::Contains
#endif

#include "protocol/base/error.hpp"
