// sluice-replay: sends an existing file through the daemon, as the model that wrote it might have.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sluice/sluice.hpp>
#include <span>

#include "client/tools/replay/decomposition.hpp"
#include "client/tools/replay/progress_bar.hpp"
#include "client/tools/replay/recoding.hpp"

namespace sluice::replay {
namespace {

using detail::check;

struct Options {
  std::string input;
  std::string output;
  Style style = Style::blocks;
  std::string map;
};

std::string joined(std::span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) text += name + ' ';
  return text;
}

/// Defines a collection like the source file, and sends all its values.
class Replay {
 public:
  Replay(const Options& options, MPI_Comm ranks, int rank, int size)
      : options_(options),
        rank_(rank),
        source_(options.input),
        decomposition_(options.style, rank, size),
        context_(ranks, "replay"),
        collection_(context_.define_collection("replay")) {}

  void run() {
    try {
      define();
      send();
    } catch (const std::exception& error) {
      sluice_abort(context_.get(), error.what());  // This gives rank 0 the cause, whichever rank has failed.
      throw;
    }
  }

 private:
  void define() {
    if (!options_.map.empty()) {
      decomposition_.load_maps(SourceFile(options_.map), options_.map);
      if (std::ranges::none_of(source_.variables(),
                               [&](const auto& each) { return decomposition_.has_map_for(each); })) {
        throw std::runtime_error("no variable of '" + options_.input + "' has the shape of a map in '" +
                                 options_.map + "'");
      }
    }
    if (!source_.empty_variables().empty() && rank_ == 0) {
      std::cerr << "sluice-replay: left out " << internal::some_of(source_.empty_variables())
                << ", which have no values: only the record dimension can have length 0\n";
    }
    for (const auto& [name, length] : source_.dimensions()) collection_.define_dimension(name, length);
    types_ = output_types();
    copy_attributes(collection_.id(), source_.attributes());
    for (const SourceVariable& variable : source_.variables()) {
      Replayed& replayed = variables_.emplace_back(
          Replayed{&variable, part_for(variable), Recoding(source_, variable, types_)});
      const std::string dimensions = variable.record_dimension + ' ' + joined(variable.names);
      check(sluice_def_var(context_.get(), collection_.id(), variable.name.c_str(),
                           static_cast<int>(replayed.recoding.type()), dimensions.c_str(),
                           replayed.part->layout.id(), &replayed.id));
      copy_attributes(replayed.id, replayed.recoding.attributes());
    }
  }

  /// Finds out which types the output can hold, by trying a 64-bit attribute. The daemon's settings choose
  /// the format, and a collection reveals it only by what it refuses.
  TypeSet output_types() {
    const std::int64_t value = 0;
    if (sluice_put_att(context_.get(), collection_.id(), "trial", SLUICE_INT64, 1, &value) != SLUICE_OK)
      return TypeSet::classic;
    check(sluice_put_att(context_.get(), collection_.id(), "trial", SLUICE_INT64, 0, nullptr));
    return TypeSet::all;
  }

  void send() {
    const bool has_records = std::ranges::any_of(variables_, &Replayed::has_records);
    std::int64_t total_bytes = 0;
    for (const Replayed& each : variables_)
      total_bytes += each.size_bytes() * (each.has_records() ? source_.records() : 1);
    const std::int64_t frames = has_records ? std::max<std::int64_t>(source_.records(), 1) : 1;
    {
      ProgressBar bar(rank_ == 0, total_bytes);
      for (std::int64_t record = 0; record < frames; ++record) send_frame(record, bar);
      collection_.close_file().wait();
      context_.disconnect();
    }
    if (rank_ != 0) return;
    std::cout << "Replayed " << variables_.size() << " variables, " << std::fixed << std::setprecision(1)
              << static_cast<double>(total_bytes) / 1e6 << " MB, into " << options_.output << '\n';
  }

  struct Part {
    std::optional<RankPart> rank_part;
    Layout layout{};
  };
  struct Replayed {
    const SourceVariable* source;
    const Part* part;
    Recoding recoding;
    sluice_id id = SLUICE_NONE;

    [[nodiscard]] bool has_records() const { return !source->record_dimension.empty(); }
    [[nodiscard]] std::int64_t size_bytes() const { return product(source->shape) * size_of(source->type); }
  };

  /// Variables of one shape share a layout.
  const Part* part_for(const SourceVariable& variable) {
    const auto [entry, is_new] =
        parts_.try_emplace({joined(variable.names), variable.type == internal::Type::text});
    Part& part = entry->second;
    if (is_new) part.rank_part = decomposition_.part_of(variable);
    if (is_new && part.rank_part) {
      const RankPart& rank_part = *part.rank_part;
      const std::string names =
          joined(std::span(variable.names).subspan(rank_part.first, rank_part.shape.size()));
      const std::vector<Block> blocks{{rank_part.start, rank_part.count}};
      part.layout = rank_part.indices ? context_.layout_indices(names, rank_part.shape, *rank_part.indices)
                                      : context_.layout_blocks(names, rank_part.shape, blocks);
    }
    return &part;
  }

  void copy_attributes(sluice_id target, const Attributes& attributes) {
    for (const internal::Attribute& attribute : attributes) {
      // Some tools copy this NetCDF-4 attribute into CDF files. It would not be true of the output.
      if (attribute.name == "_NCProperties") continue;
      const auto [name, type, values] = within(types_, attribute);
      // A null pointer would remove an empty attribute.
      check(sluice_put_att(context_.get(), target, name.c_str(), static_cast<int>(type),
                           std::ssize(values) / size_of(type),
                           values.empty() ? "" : static_cast<const void*>(values.data())));
    }
  }

  void send_frame(std::int64_t record, ProgressBar& bar) {
    const bool lacks_records =
        source_.records() == 0 && std::ranges::any_of(variables_, &Replayed::has_records);
    collection_.begin(options_.output, lacks_records ? internal::no_record : internal::next_record);
    for (const Replayed& each : variables_) {
      if (each.has_records() ? record >= source_.records() : record > 0) continue;
      const SourceVariable& variable = *each.source;
      Bytes values;
      if (each.part->rank_part) {
        values = each.part->rank_part->read(source_, variable, record);
      } else if (rank_ == 0) {
        values = source_.read(variable, record, Shape(variable.shape.size()), variable.shape);
      }
      values = each.recoding.apply(std::move(values));
      check(sluice_put(context_.get(), each.id, static_cast<int>(each.recoding.type()), values.data(),
                       std::ssize(values) / size_of(each.recoding.type())));
      bar.advance(each.size_bytes());
    }
    const Ticket ticket = collection_.commit();
    if (record == 0) ticket.wait();  // If the output is refused, say so before reading the rest.
  }

  const Options& options_;
  int rank_;
  SourceFile source_;
  Decomposition decomposition_;
  Context context_;
  Collection collection_;
  TypeSet types_ = TypeSet::all;
  std::map<std::pair<std::string, bool>, Part> parts_;
  std::vector<Replayed> variables_;
};

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Sends an existing netCDF file through a Sluice daemon.", "sluice-replay");
  app.add_option("input", options.input, "The file to read")->type_name("IN.nc")->required();
  app.add_option("output", options.output, "The file that the daemon writes")
      ->type_name("OUT.nc")
      ->required();
  std::string layout = "blocks";
  const std::map<std::string, Style> styles{
      {"blocks", Style::blocks}, {"rows", Style::rows}, {"scattered", Style::scattered}};
  app.add_option("--layout", layout, "How the ranks share each variable")
      ->check(CLI::IsMember(styles))
      ->capture_default_str();
  app.add_option("--map", options.map, "An E3SM-IO decomposition file, for the variables that fit its shapes")
      ->type_name("FILE");

  const Runtime runtime;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(runtime.communicator(), &rank);
  MPI_Comm_size(runtime.communicator(), &size);
  try {
    app.parse(argc, argv);
    options.style = styles.at(layout);
    Replay replay(options, runtime.communicator(), rank, size);
    replay.run();
    return 0;
  } catch (const CLI::ParseError& error) {
    return rank == 0 ? app.exit(error) : 0;
  } catch (const std::exception& error) {
    if (rank == 0) std::cerr << "sluice-replay: " + std::string(error.what()) + '\n';
    return 1;
  }
}

}  // namespace
}  // namespace sluice::replay

int main(int argc, char** argv) {
  try {
    return sluice::replay::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "sluice-replay: " << error.what() << '\n';
    return 1;
  }
}
