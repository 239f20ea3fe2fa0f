#pragma once

#include "client/bindings/xios/grids/component.hpp"

namespace sluice::internal::xios {

/// The cells that one rank has of a domain.
struct DomainPart {
  std::int64_t ni_glo = 1;
  std::int64_t nj_glo = 1;
  std::int64_t ni = 0;
  std::int64_t nj = 1;
  Indices cells{};
};

/// A domain with generate_rectilinear_domain, and no part of its own, is divided by rows.
DomainPart part_of_domain(const Element& element, const Peers& peers);
/// Collective. Makes a domain from its attributes, and from its generate_rectilinear_domain.
Component make_domain(const Element& element, const Peers& peers);

}  // namespace sluice::internal::xios
