#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "protocol/error.hpp"

using Catch::Matchers::ContainsSubstring;
using namespace sluice::protocol;
using namespace std::chrono_literals;
