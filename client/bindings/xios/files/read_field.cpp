#include "client/bindings/xios/files/read_field.hpp"

#include <cmath>

#include "protocol/model/conversion.hpp"

namespace sluice::internal::xios {
namespace {

std::optional<double> number_of(const Variable& variable, std::string_view name) {
  const Attribute* attribute = find_attribute(variable.attributes, name);
  if (attribute == nullptr || attribute->type == Type::text || attribute->values.empty()) return std::nullopt;
  return as_double(attribute->type, attribute->values.data());
}

}  // namespace

ReadField::ReadField(FileEnvironment& environment, const InputFile& file, const Element& field,
                     const Grid& grid)
    : Node(local_array(grid.count)),
      environment_(environment),
      file_(file),
      field_(field),
      variable_(file.variable_of(field)),
      missing_(missing_cells_of(field, variable_.type)),
      every_(file.element().required<TimeSpan>("output_freq")),
      offset_(field.span("freq_offset").value_or(TimeSpan{})),
      has_records_(variable_.dimensions.size() == grid.shape().size() + 1),
      cells_(grid.mask ? client::Sampler(masked({{0, 1, grid.count}}, *grid.mask))
                       : client::Sampler(grid.count)) {
  const ModelCalendar& calendar = environment.clock.calendar;
  if (calendar.after_start(every_) <= calendar.start())
    throw file.element().error("its output_freq must be above 0");
  const std::vector<Dimension> dimensions(variable_.dimensions.begin() + (has_records_ ? 1 : 0),
                                          variable_.dimensions.end());
  if (!std::ranges::equal(dimensions, grid.shape(), {}, &Dimension::length, &Dimension::length)) {
    std::vector<std::string> lengths;
    for (const Dimension& each : grid.shape()) lengths.push_back(std::to_string(each.length));
    throw field.error(quote(file.path()), " has ", variable_.name, describe(variable_.dimensions),
                      ", but its grid has the lengths (", join(lengths, ", "), ')');
  }
  layout_ = environment.grids.layout(grid, dimensions, true);
  const auto packing = [&](std::string_view name) {
    return field.has(name) ? field.number(name) : number_of(variable_, name);
  };
  if (!packing("scale_factor") && !packing("add_offset")) return;
  packing_ = {packing("scale_factor").value_or(1), packing("add_offset").value_or(0)};
  packed_fill_ =
      number_of(variable_, find_attribute(variable_.attributes, fill_attribute) != nullptr ? fill_attribute
                                                                                           : "missing_value");
}

std::optional<std::int64_t> ReadField::turn() {
  const StepClock& clock = environment_.clock;
  const auto time = [&] {
    return clock.calendar.after_start(offset_ + every_ * static_cast<double>(turns_));
  };
  while (time() < clock.now) ++turns_;
  return time() == clock.now ? std::optional(turns_) : std::nullopt;
}

std::optional<std::int64_t> ReadField::record_at(std::int64_t turn) const {
  if (!has_records_) return 0;
  const std::int64_t records = variable_.dimensions[0].length;
  const std::int64_t record = turn + integer_within(file_.element(), "record_offset", 0, 0);
  if (records > 0 && file_.element().flag("cyclic")) return record % records;
  return record < records ? std::optional(record) : std::nullopt;
}

void ReadField::start_read(std::int64_t record) {
  ReadTarget target{file_.path(), variable_.name};
  if (has_records_) target.selections = {{variable_.dimensions[0].name, record, 1}};
  values_.resize(array().count);
  started_ = {record, environment_.context.prefetch(
                          target, {.decoding = {Type::f64, false}},
                          {layout_, std::as_writable_bytes(std::span(values_)).data(), array().count})};
}

void ReadField::read() {
  // Data without records is the same at all times.
  const auto now = has_records_ ? turn() : 0;
  if (!now)
    throw field_.error("no record of ", quote(file_.path()), " is due in step ", environment_.clock.step,
                       ". One is due every ", format_span(every_));
  const auto record = record_at(*now);
  if (!record) {
    throw field_.error("all ", variable_.dimensions[0].length, " records of ", quote(file_.path()),
                       " have been read before step ", environment_.clock.step,
                       ". To start again from the first, set 'cyclic'");
  }
  if (started_ && started_->first != *record)
    environment_.context.wait(std::exchange(started_, std::nullopt)->second);
  if (!started_) start_read(*record);
  environment_.context.wait(std::exchange(started_, std::nullopt).value().second);
  if (packing_) {
    for (double& value : values_)
      value = value == packed_fill_ ? std::nan("") : value * packing_->scale + packing_->offset;
  }
  take(0, {std::as_bytes(std::span(values_)).data(), Type::f64, &cells_, &missing_});
  const auto next = record_at(*now + 1);
  next&& next != record ? start_read(*next) : void(values_ = std::vector<double>());
}

void ReadField::begin_step() {
  if (!reads_always_) return;
  if (const auto now = turn(); now && record_at(*now) && wants(0)) read();
}

}  // namespace sluice::internal::xios
