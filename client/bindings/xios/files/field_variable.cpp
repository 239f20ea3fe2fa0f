#include "client/bindings/xios/files/field_variable.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/model/conversion.hpp"
#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal::xios {
namespace {

std::optional<std::string> cell_methods(const Element& field, const TimeFilter& filter,
                                        const TimeSpan& every) {
  const auto own = field.text("cell_methods");
  const std::string mode = own ? field.text("cell_methods_mode").value_or("overwrite") : "none";
  if (mode == "overwrite" || filter.is_once()) return mode == "none" ? std::nullopt : own;
  std::string method =
      cat("time: ", definition_of(parse_operation(filter.operation())).cell_method,
          filter.interval() == every ? "" : cat(" (interval: ", span_in_files(filter.interval()), ')'));
  if (mode == "none") return method;
  return mode == "prefix" ? cat(*own, ' ', method) : cat(method, ' ', *own);
}

struct PackLoop {
  [[gnu::always_inline]] static void run(std::span<double> values, Packing packing) {
    for (double& value : values) value = (value - packing.offset) / packing.scale;
  }
};

/// Whether a value, without its fraction, is beyond a short's range or equals `reserved`, which is negative
/// or NaN. It takes no branch, so that a loop around it can be vectorised.
[[gnu::always_inline]] inline bool is_misfit(double value, double reserved) {
  using Limits = std::numeric_limits<std::int16_t>;
  return static_cast<bool>(int{value <= Limits::min() - 1} | int{value >= Limits::max() + 1} |
                           (int{value > reserved - 1} & int{value <= reserved}));
}

/// Moves values so that dropping their fractions rounds them as std::round does, which cannot be vectorised.
/// Counts those that do not fit a short.
struct RoundLoop {
  [[gnu::always_inline]] static std::int64_t run(std::span<double> values, double reserved) {
    constexpr double just_below_half = 0.49999999999999994;
    std::int64_t misfits = 0;
    for (double& value : values) {
      value += std::copysign(just_below_half, value);
      misfits += is_misfit(value, reserved) ? 1 : 0;
    }
    return misfits;
  }
};

/// Gives values the file's type. Those that are not present become `absent`.
template <class To>
struct StoreLoop {
  template <class From>
  [[gnu::always_inline]] static void run(const std::byte* from, std::int64_t count, MissingInterval missing,
                                         double absent, To* __restrict to) {
    // The loop is vectorised only if it chooses in this type.
    using Wider = std::common_type_t<From, To>;
    const auto other = static_cast<Wider>(absent);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<Wider>(load<From>(from + i * sizeof(From)));
      to[i] = static_cast<To>(is_present(value, missing) ? value : other);
    }
  }
};

struct MaskLoop {
  template <class T>
  [[gnu::always_inline]] static void run(const std::uint8_t* mask, std::int64_t count, T fill,
                                         T* __restrict values) {
    for (std::int64_t i = 0; i < count; ++i) values[i] = mask[i] != 0 ? fill : values[i];
  }
};

bool is_gap_or_row(const Stretch& stretch) {
  return stretch.offset < 0 || stretch.step == 1 || stretch.count == 1;
}

}  // namespace

FieldVariable::FieldVariable(FileEnvironment& environment, FileDefinition& definition,
                             const EnabledFile& file, FileField field, GridInFile grid, const Dimension& time,
                             const std::vector<std::string>& times)
    : field_(std::move(field)),
      type_(type_in_file(*field_.element)),
      count_(field_.values.grid->count),
      fill_(field_.element->number("default_value").value_or(as_double(type_, default_fill(type_).data()))) {
  const Element& element = *field_.element;
  // A short cannot hold the 1e20 that many definitions give all their fields.
  if (type_ == Type::i16 && !converted(Type::f64, reinterpret_cast<const std::byte*>(&fill_), type_))
    fill_ = as_double(type_, default_fill(type_).data());
  is_fill_chosen_ = element.number("default_value") == fill_;
  if (element.has("scale_factor") || element.has("add_offset"))
    packing_ = {element.number("scale_factor").value_or(1), element.number("add_offset").value_or(0)};
  if (packing_ && packing_->scale == 0) throw element.error("'scale_factor' is 0");
  if (element.flag("detect_missing_value") || type_ == Type::i16) field_.values.is_nan_missing = true;
  if (element.flag("indexed_output") && field_.values.grid->mask)
    gather_points(environment.grids, definition, grid);

  const Id layout = environment.grids.layout(*field_.values.grid, grid.dimensions);
  std::vector<Dimension> dimensions = grid.dimensions;
  if (!field_.filter->is_once()) dimensions.insert(dimensions.begin(), time);
  grid.coordinates.insert(grid.coordinates.begin(), times.begin(), times.end());
  const bool has_holes = environment.grids.has_holes(*field_.values.grid);
  id_ = placing_errors(element.place(), [&] {
    return definition.define({element.output_name(), type_, dimensions,
                              attributes(file, environment.clock.calendar, grid, has_holes), layout},
                             &element);
  });
}

void FieldVariable::gather_points(GridStore& grids, FileDefinition& definition, GridInFile& grid) {
  const Grid& whole = *field_.values.grid;
  // A mask of the grid's own gathers all its dimensions. Otherwise only the masked components are gathered.
  const std::shared_ptr<const Mask>& of_components = grids.grid(whole.components).mask;
  const bool is_all = !of_components || grids.peers().any(*of_components != *whole.mask);
  const auto is_gathered = [&](const Component* each) { return is_all || each->has_masked; };
  const auto first = std::ranges::find_if(whole.components, is_gathered);
  const auto end =
      std::ranges::find_if(whole.components.rbegin(), whole.components.rend(), is_gathered).base();
  const Grid& span = is_all ? whole : grids.grid({first, end});
  const Indices cells = expand(span.flat_indices());
  Indices positions;
  std::vector<double> points;
  for (std::int64_t at = 0; at < span.count; ++at) {
    if ((*span.mask)[at] != 0) continue;
    positions.push_back(at);
    points.push_back(static_cast<double>(cells[at]));
  }
  points = grids.peers().concatenate(points);
  std::ranges::sort(points);
  points.erase(std::ranges::unique(points).begin(), points.end());
  if (points.empty()) throw field_.element->error("it has 'indexed_output', but all its points are masked");
  Component list{nullptr, Component::Form::axis, {std::ssize(points)}};
  for (const std::int64_t at : positions)
    list.cells.push_back(std::ranges::lower_bound(points, cells[at]) - points.begin());

  const Grid& faster = grids.grid({whole.components.begin(), first});
  const Grid& slower = grids.grid({end, whole.components.end()});
  gathered_.emplace(combine({consecutive(0, faster.count), positions, consecutive(0, slower.count)},
                            {faster.count, span.count, slower.count}));
  Components components = faster.components;
  components.push_back(&grids.add(std::move(list)));
  components.insert(components.end(), end, whole.components.end());
  field_.values = {field_.values.node, &grids.grid(components), nullptr,
                   field_.values.is_nan_missing || field_.values.mask != whole.mask};
  count_ = gathered_->count();

  const auto from = grid.dimensions.begin() + std::ssize(slower.shape());
  const auto to = grid.dimensions.end() - std::ssize(faster.shape());
  std::vector<std::string> names;
  std::transform(from, to, std::back_inserter(names), [](const Dimension& each) { return each.name; });
  const bool is_one_component = span.components.size() == 1 || whole.element == nullptr;
  const Dimension dimension{(is_one_component ? (*first)->element : whole.element)->output_name() + "_points",
                            std::ssize(points)};
  grid.dimensions.insert(grid.dimensions.erase(from, to), dimension);
  if (!definition.has(dimension.name))
    definition.keep_coordinate(
        {dimension.name, Type::i32, {dimension}, AttributeList().text("compress", join(names, " "))},
        std::move(points));
}

AttributeList FieldVariable::attributes(const EnabledFile& file, const ModelCalendar& calendar,
                                        const GridInFile& grid, bool has_holes) const {
  const Element& field = *field_.element;
  const TimeFilter& filter = *field_.filter;
  const TimeSpan every = calendar.without_steps(file.element->required<TimeSpan>("output_freq"));
  AttributeList list;
  list.text("standard_name", field.text("standard_name"))
      .text("long_name", field.text("long_name"))
      .text("units", field.text("unit"));
  for (const char* name : {"valid_min", "valid_max", "scale_factor", "add_offset"})
    list.number(name, Type::f64, field.number(name));
  list.text("online_operation", filter.operation());
  if (!filter.is_once())
    list.text("interval_operation", span_in_files(filter.interval()))
        .text("interval_write", span_in_files(every));
  list.text("cell_methods", cell_methods(field, filter, every));
  for (const Attribute& each : grid.attributes.attributes()) list.text(each.name, std::string(each.text()));
  if (has_default_value() || has_holes || field_.values.mask || field_.values.is_nan_missing)
    list.number(std::string(fill_attribute), type_, fill_);
  if (has_default_value()) list.number("missing_value", type_, fill_);
  list.text("coordinates", join(grid.coordinates, " "));
  for (const Element* each : file.is_series ? file.element->members("variable") : std::vector<Element*>{}) {
    if (each->text("ts_target") == "field" || each->text("ts_target") == "both") list.variable(*each);
  }
  for (const Element* each : field.members("variable")) list.variable(*each);
  return list;
}

void FieldVariable::pack(std::span<double> values) const {
  if (packing_) run_vectorised<PackLoop>(values, *packing_);
  if (type_ != Type::i16) return;
  const double reserved = is_fill_chosen_ ? std::nan("") : fill_;
  if (run_vectorised<RoundLoop>(values, reserved) == 0) return;
  const auto misfit = std::ranges::find_if(values, [&](double each) { return is_misfit(each, reserved); });
  throw field_.element->error("the value ", std::trunc(*misfit),
                              " does not fit 'prec' 2. Change its 'scale_factor' or 'add_offset'");
}

template <class T>
void FieldVariable::convert_to(const Sample& sample, T* out) const {
  const bool is_nan_missing = field_.values.is_nan_missing;
  const Mask* mask = is_nan_missing ? nullptr : field_.values.mask.get();
  std::int64_t done = 0;
  const auto store = [&](const RawValues& values) {
    run_vector_loop<StoreLoop<T>>(values, is_nan_missing ? fill_ : std::nan(""), out + done);
    if (mask != nullptr)
      run_vectorised<MaskLoop>(&(*mask)[done], values.count, static_cast<T>(fill_), out + done);
    done += values.count;
  };
  // A batch stays in the processor's cache from one loop to the next.
  constexpr std::int64_t batch = 1024;
  std::array<double, batch> buffer;  // NOLINT(*-member-init): clearing it would cost time.

  const auto missing = sample.missing->interval_for(sample.type);
  if (packing_ || std::is_integral_v<T> || !missing ||
      !std::ranges::all_of(sample.cells->stretches(), is_gap_or_row)) {
    for (client::ValueReader reader(sample); done < count_;) {
      const std::span<double> values = std::span(buffer).first(std::min(batch, count_ - done));
      reader.read(values);
      pack(values);
      store(RawValues::of(values));
    }
    return;
  }
  buffer.fill(std::nan(""));
  for (const auto& [offset, step, count] : sample.cells->stretches()) {
    for (std::int64_t at = 0; at < count; at += batch) {
      const std::int64_t length = std::min(batch, count - at);
      store(offset < 0 ? RawValues::of(std::span(buffer).first(length))
                       : RawValues{sample.data + (offset + at) * size_of(sample.type), sample.type, length,
                                   *missing});
    }
  }
}

void FieldVariable::convert(const Sample& sample, void* out) const {
  Sample chosen = sample;
  const client::Sampler cells = gathered_ ? sample.cells->narrowed_to(*gathered_) : client::Sampler(0);
  if (gathered_) chosen.cells = &cells;
  if (type_ == Type::i16) return convert_to(chosen, static_cast<std::int16_t*>(out));
  type_ == Type::f32 ? convert_to(chosen, static_cast<float*>(out))
                     : convert_to(chosen, static_cast<double*>(out));
}

void FieldVariable::convert(const Sample& sample, Bytes& record) const {
  record.resize(record_bytes());
  convert(sample, record.data());
}

const std::byte* FieldVariable::as_record(const Sample& sample) const {
  const bool changes_values =
      sample.type != type_ || packing_ || gathered_ || field_.values.mask || field_.values.is_nan_missing;
  const std::vector<Stretch>& stretches = sample.cells->stretches();
  if (changes_values || stretches.size() != 1 || stretches[0].offset < 0 || stretches[0].step != 1)
    return nullptr;
  return sample.data + stretches[0].offset * size_of(type_);
}

void FieldVariable::put(client::Context& context, const Sample& sample, Bytes& spare) const {
  if (const std::byte* record = as_record(sample)) {
    context.put(id_, static_cast<int>(type_), record, count_);
  } else if (record_bytes() <= context.setup().buffer_bytes / 2) {
    convert(sample, context.reserve(id_, count_));
    context.put_reserved();
  } else {
    convert(sample, spare);
    put(context, spare);
  }
}

}  // namespace sluice::internal::xios
