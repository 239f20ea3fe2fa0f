#include "client/tools/replay/source_file.hpp"

#include <fcntl.h>
#include <netcdf.h>

#include <algorithm>
#include <numeric>

#include "protocol/model/conversion.hpp"

namespace sluice::replay {
namespace {

using internal::attempt;
using internal::Code;
using internal::Dimension;
using internal::quote;
using internal::Type;

/// Chooses, among the unlimited dimensions that come first wherever they are used, the one with the most
/// variables. A dimension that has records is preferred to any that has none.
Dimension choose_record_dimension(const internal::Header& header) {
  Dimension best;
  std::pair<bool, std::int64_t> best_rank{false, -1};
  for (const Dimension& dimension : header.dimensions) {
    if (!header.is_unlimited(dimension.name)) continue;
    std::int64_t uses = 0;
    std::int64_t first_places = 0;
    for (const internal::Variable& variable : header.variables) {
      uses += std::ranges::count(variable.dimensions, dimension);
      first_places += !variable.dimensions.empty() && variable.dimensions[0] == dimension ? 1 : 0;
    }
    const std::pair rank(dimension.length > 0, uses);
    if (uses != first_places || rank <= best_rank) continue;
    best = dimension;
    best_rank = rank;
  }
  return best;
}

Shape as_integers(Type type, const Bytes& values) {
  Shape integers(values.size() / size_of(type));
  internal::Conversion(type, Type::i64, default_fill(Type::i64).data())(
      values.data(), 1, std::ssize(integers), reinterpret_cast<std::byte*>(integers.data()));
  return integers;
}

}  // namespace

std::int64_t product(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

SourceFile::SourceFile(std::string path) : path_(std::move(path)) {
  const auto failure = attempt([&] {
    file_.emplace(internal::os::Descriptor::open(path_, O_RDONLY), NC_NOWRITE);
    contents_ = internal::netcdf::read_contents(file_->id());
    measure_strings(contents_);
  });
  if (failure) throw internal::Error(failure->code, "cannot read ", quote(path_), ": ", failure->message);
  require_classic_model();
  record_dimension_ = choose_record_dimension(contents_.header);
  for (const Dimension& dimension : contents_.header.dimensions) {
    if (dimension == record_dimension_) {
      dimensions_.push_back({dimension.name, internal::unlimited});
    } else if (dimension.length > 0) {
      dimensions_.push_back(dimension);
    }
  }
  for (std::size_t position = 0; position < contents_.stored.size(); ++position) add_variable(position);
}

void SourceFile::require_classic_model() const {
  const auto refuse = [&](const std::string& what) {
    throw internal::Error(Code::mismatch, quote(path_), " has ", what,
                          ", which Sluice cannot write; replay a copy without them");
  };
  if (contents_.has_groups) refuse("groups");
  if (const auto& names = contents_.header.unreadable_variables; !names.empty())
    refuse("variables of compound, opaque or variable-length types, " + internal::some_of(names));
  if (const auto& names = contents_.unreadable_attributes; !names.empty())
    refuse("attributes of compound, opaque or variable-length types, " + internal::some_of(names));
}

void SourceFile::add_variable(std::size_t position) {
  const internal::Variable& stored = contents_.header.variables[position];
  SourceVariable variable{
      .position = position, .name = stored.name, .type = stored.type, .attributes = stored.attributes};
  for (const Dimension& dimension : stored.dimensions) {
    if (dimension == record_dimension_) {
      variable.record_dimension = dimension.name;
    } else {
      variable.names.push_back(dimension.name);
      variable.shape.push_back(dimension.length);
    }
  }
  if (std::ranges::count(variable.shape, 0) > 0) {
    empty_variables_.push_back(variable.name);
  } else {
    variables_.push_back(std::move(variable));
  }
}

Bytes SourceFile::read(const SourceVariable& variable, const internal::Hyperslab& box) const {
  Bytes values(box.elements() * size_of(variable.type));
  if (const auto failure = attempt([&] { read_values(contents_, variable.position, box, values.data()); })) {
    throw internal::Error(failure->code, "cannot read variable ", quote(variable.name), " of ", quote(path_),
                          ": ", failure->message);
  }
  return values;
}

Bytes SourceFile::read(const SourceVariable& variable, std::int64_t record, const Shape& start,
                       const Shape& count) const {
  internal::Hyperslab box{start, count};
  if (!variable.record_dimension.empty()) {
    box.start.insert(box.start.begin(), record);
    box.count.insert(box.count.begin(), 1);
  }
  return read(variable, box);
}

void SourceFile::scan(const SourceVariable& variable, const std::function<void(const Bytes&)>& visit) const {
  constexpr std::int64_t most_at_once = 1 << 20;
  const auto whole = internal::Hyperslab::of(contents_.header.variables[variable.position].dimensions);
  for (std::int64_t first = 0; first < whole.elements(); first += most_at_once) {
    for (const auto& box : whole.boxes({first, std::min(most_at_once, whole.elements() - first)}))
      visit(read(variable, box));
  }
}

Shape SourceFile::integers(const std::string& variable) const {
  const auto found = std::ranges::find(variables_, variable, &SourceVariable::name);
  if (found == variables_.end() || !found->record_dimension.empty()) return {};
  return as_integers(found->type, read(*found, {Shape(found->shape.size()), found->shape}));
}

Shape SourceFile::integer_attribute(const std::string& name) const {
  const internal::Attribute* found = find_attribute(attributes(), name);
  return found == nullptr ? Shape{} : as_integers(found->type, found->values);
}

}  // namespace sluice::replay
