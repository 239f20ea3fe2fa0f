#include "client/bindings/xios/files/field_variable.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/model/conversion.hpp"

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

template <class T>
void FieldVariable::convert_to(const Sample& sample, std::byte* out) const {
  constexpr std::int64_t batch = 1024;
  std::array<double, batch> buffer;  // NOLINT(*-member-init): clearing it would cost time.
  client::ValueReader reader(sample);
  const double fill = fill_;
  const Mask* mask = field_.values.mask.get();
  for (std::int64_t done = 0; done < count_; done += batch) {
    const std::span<double> values = std::span(buffer).first(std::min(batch, count_ - done));
    reader.read(values);
    if (packing_) {
      for (double& value : values) value = (value - packing_->offset) / packing_->scale;
    }
    if constexpr (std::is_integral_v<T>) {
      for (double& value : values) {
        value = std::round(value);
        if (value < std::numeric_limits<T>::min() || value > std::numeric_limits<T>::max() ||
            (value == fill && !has_default_value()))
          throw field_.element->error("the value ", value,
                                      " does not fit 'prec' 2. Change its 'scale_factor' or 'add_offset'");
      }
    }
    if (field_.values.is_nan_missing) {
      for (double& value : values) value = std::isnan(value) ? fill : value;
    } else if (mask != nullptr) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = (*mask)[done + i] != 0 ? fill : values[i];
    }
    std::ranges::transform(values, reinterpret_cast<T*>(out) + done,
                           [](double value) { return static_cast<T>(value); });
  }
}

void FieldVariable::convert(const Sample& sample, Bytes& record) const {
  record.resize(count_ * size_of(type_));
  Sample chosen = sample;
  const client::Sampler cells = gathered_ ? sample.cells->narrowed_to(*gathered_) : client::Sampler(0);
  if (gathered_) chosen.cells = &cells;
  if (type_ == Type::i16) return convert_to<std::int16_t>(chosen, record.data());
  type_ == Type::f32 ? convert_to<float>(chosen, record.data()) : convert_to<double>(chosen, record.data());
}

}  // namespace sluice::internal::xios
