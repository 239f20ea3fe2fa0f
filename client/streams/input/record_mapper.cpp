#include "client/streams/input/record_mapper.hpp"

#include <memory>

#include "client/streams/graph/value_reader.hpp"
#include "client/streams/regrid/map_file.hpp"
#include "client/streams/regrid/methods.hpp"

namespace sluice::internal::client {
namespace {

constexpr std::string_view regrid_advice = ". To regrid it, set the input's 'method' or 'weights'";

/// The dimensions that are longer than 1, without those in `skipped`.
std::vector<Dimension> long_dimensions(std::span<const Dimension> shape, Range skipped = {}) {
  std::vector<Dimension> result;
  for (std::int64_t d = 0; d < std::ssize(shape); ++d) {
    if (shape[d].length > 1 && (d < skipped.first || d >= skipped.end())) result.push_back(shape[d]);
  }
  return result;
}

bool have_same_lengths(const std::vector<Dimension>& one, const std::vector<Dimension>& other) {
  return std::ranges::equal(one, other, {}, &Dimension::length, &Dimension::length);
}

/// The ranks divide the first dimension that is long enough for all, or else the longest.
ArrayDescription divided_array(const Variable& variable, const Peers& peers) {
  const std::vector<Dimension>& shape = variable.dimensions;
  const auto divided = std::ranges::max_element(shape, {}, [&](const Dimension& each) {
    return std::min<std::int64_t>(each.length, 4L * peers.size());
  });
  return array_on(Type::f64, shape, even_layout(peers, shape.empty() ? shape : std::vector{*divided}));
}

}  // namespace

RecordMapper::RecordMapper(const ModelAccess& model, const InputRule& rule, const InputFiles& files,
                           const Field& field)
    : model_(model),
      rule_(rule),
      files_(files),
      field_(field),
      file_array_(divided_array(files.variable(), model.peers)),
      axes_(model, files) {
  if (rule.method && file_array_.shape.empty())
    throw Error(Code::invalid, quote(rule.variable), " has no grid to regrid from; remove 'method'");
  std::optional<FieldCoordinates> own;
  const auto failure = attempt([&] {
    file_coordinates_ = Coordinates::find(files.variable(),
                                          [&](const std::string& name) { return files.header().find(name); });
    auto found = FieldCoordinates::find(
        field.variable(), [&](const std::string& name) { return find_field(model.fields, name); });
    if (found) found->require_usable(rule.method == RegridMethod::conservative);
    own = std::move(found);
  });
  if (rule.method) raise_if(failure);
  if (!rule.method && rule.map_file.empty()) {
    require_same_shape();
    if (own && file_coordinates_ && have_same_lengths(own->names.shape, file_coordinates_->shape))
      unchecked_ = own;
    axes_.add(long_dimensions(field.shape()), long_dimensions(file_array_.shape));
    plan_delivery(file_array_);
    return;
  }
  const Range horizontal = plan_regridding(own);
  const std::vector<Dimension> shape = field.shape();
  plan_delivery(array_on(
      Type::f64, shape,
      even_layout(model.peers, {shape.begin() + horizontal.first, shape.begin() + horizontal.end()})));
}

void RecordMapper::require_same_shape() const {
  const std::vector<Dimension> theirs = long_dimensions(file_array_.shape);
  const std::vector<Dimension> ours = long_dimensions(field_.shape());
  const bool is_in_other_order = theirs != ours && std::ranges::is_permutation(theirs, ours);
  if (have_same_lengths(theirs, ours) && !is_in_other_order) return;
  throw Error(Code::mismatch, quote(rule_.variable), " in ", quote(files_.first_path()), " has the shape ",
              describe(file_array_.shape), ", but the field has ", describe(field_.shape()),
              is_in_other_order ? ". The order of the dimensions differs. If only the horizontal ones are "
                                  "swapped, set the input's 'method' to nearest; otherwise reorder the file"
                                : regrid_advice);
}

Grid RecordMapper::file_grid(bool with_bounds) const {
  const auto read = [&](const Variable& variable, Range rows) {
    std::vector<double> values;
    model_.peers.together([&] { values = files_.read_rows(variable, rows); });
    return values;
  };
  return placing_errors("file " + quote(files_.first_path()), [&] {
    if (!file_coordinates_) throw Error(Code::invalid, Coordinates::advice(files_.variable()));
    if (with_bounds) file_coordinates_->require_bounds();
    return file_coordinates_->read(model_.peers, read, with_bounds);
  });
}

void RecordMapper::check_same_grid() {
  check_horizontal_grid();
  axes_.run();
}

void RecordMapper::check_horizontal_grid() {
  if (!unchecked_ || model_.peers.any(unchecked_->first_not_put(false) != nullptr)) return;
  std::optional<Grid> ours;
  std::optional<Grid> theirs;
  const auto unreadable = attempt([&] {
    ours = unchecked_.value().read(model_.peers, false);
    theirs = file_grid(false);
  });
  model_.context.throw_if_failed();
  // Coordinates that describe no grid cannot show that the two differ.
  const auto failure = unreadable ? std::nullopt : attempt([&] {
    model_.peers.together([&] {
      require_same_centres(
          ours.value(), [&](std::int64_t cell) { return theirs.value().centre(cell); },
          quote(files_.first_path()));
    });
  });
  if (failure)
    throw Error(failure->code, "the file is on another grid: the field's ", failure->message, regrid_advice);
  unchecked_.reset();
}

Range RecordMapper::plan_regridding(const std::optional<FieldCoordinates>& own) {
  const Peers& peers = model_.peers;
  const bool with_bounds = rule_.method == RegridMethod::conservative;
  if (rule_.method && !own) throw Error(Code::invalid, Coordinates::advice(field_.variable()));
  const auto own_grid = [&] {
    peers.together([&] {
      if (const Field* absent = own.value().first_not_put(with_bounds))
        throw Error(Code::out_of_order, "regridding needs the coordinate ", quote(absent->variable().name),
                    "; put it before the first sluice_get");
    });
    return own.value().read(peers, with_bounds);
  };
  Range theirs;
  Range ours;
  if (rule_.method) {
    const Grid source = file_grid(with_bounds);
    weights_ =
        compute_weights(peers, *rule_.method, source, own_grid(), model_.context.setup().buffer_bytes / 2);
    theirs = file_coordinates_.value().dimensions;
    ours = own.value().names.dimensions;
  } else {
    using enum MapFile::Side;
    const MapFile map(peers, model_.reader, rule_.map_file);
    theirs =
        map.dimensions_in(files_.variable(), source,
                          file_coordinates_ ? std::optional(file_coordinates_->dimensions) : std::nullopt);
    ours = map.dimensions_in(field_.variable(), target,
                             own ? std::optional(own->names.dimensions) : std::nullopt);
    if (file_coordinates_) map.check_grid(source, file_grid(false));
    if (own) map.check_grid(target, own_grid());
    weights_ = map.read_weights(field_.shape()[ours.first].length);
  }
  file_geometry_ = geometry_around(file_array_.shape, theirs);
  if (!have_same_lengths(long_dimensions(file_array_.shape, theirs), long_dimensions(field_.shape(), ours)) ||
      file_geometry_.outer != geometry_around(field_.shape(), ours).outer) {
    throw Error(Code::mismatch, quote(rule_.variable), " in ", quote(files_.first_path()), " has the shape ",
                describe(file_array_.shape), ", and the field has ", describe(field_.shape()),
                ", but only their horizontal dimensions may differ");
  }
  axes_.add(long_dimensions(field_.shape(), ours), long_dimensions(file_array_.shape, theirs));
  for_weights_.emplace(peers, file_array_, weights_->wanted(file_geometry_));
  return ours;
}

template <class T>
void RecordMapper::scatter(std::span<const double> values, T* array) const {
  const double* next = values.data();
  for (const auto& [offset, step, count] : memory_.stretches()) {
    for (std::int64_t i = 0; i < count; ++i) array[offset + i * step] = static_cast<T>(*next++);
  }
}

void RecordMapper::plan_delivery(const ArrayDescription& source) {
  // Every rank gets the whole of a field without a layout.
  const bool is_whole = field_.item->layout.cells()->dimensions.empty();
  const Layout layout =
      is_whole ? Layout(std::make_shared<Cells>(Cells::whole(true)), {}) : field_.item->layout.for_reading();
  const std::vector<Dimension> shape = field_.shape();
  const std::vector<Stretch> indices = project({Type::f64, shape, layout}, strides_in(shape, shape));
  const std::vector<Range> wanted = distinct_indices(indices);
  for_model_.emplace(model_.peers, source, wanted);
  view_ = Sampler(IndexTable(wanted).positions_of(indices));
  memory_ = Sampler(layout, field_.variable(), whole_cuts(shape));
  count_ = is_whole ? count_cells(shape) : field_.item->target.packer->count();

  std::vector<double> is_cell;
  for (const Stretch& each : indices)
    is_cell.resize(is_cell.size() + each.count, each.offset == no_index ? 0 : 1);
  std::vector<std::uint8_t> is_filled(count_);
  scatter(is_cell, is_filled.data());
  for (std::int64_t i = 0; i < count_; ++i) {
    if (is_filled[i] != 0) append_range(filled_, {i, 1});
  }
}

Bytes RecordMapper::map(std::span<const double> record, Type type) const {
  std::vector<double> gathered;
  std::vector<double> values;
  if (weights_) {
    for_weights_.value().fetch(record, gathered);
    weights_->apply(file_geometry_, gathered, values);
    record = values;
  }
  for_model_.value().fetch(record, gathered);
  const Sample sample{std::as_bytes(std::span(gathered)).data(), Type::f64, &view_,
                      &MissingCells::computed()};
  const std::span<const double> cells = values_of(sample, view_.count(), values);
  Bytes array(count_ * size_of(type));
  type == Type::f32 ? scatter(cells, reinterpret_cast<float*>(array.data()))
                    : scatter(cells, reinterpret_cast<double*>(array.data()));
  return array;
}

}  // namespace sluice::internal::client
