#include "daemon/back/group/group_work.hpp"

namespace sluice::internal::daemon {
namespace {

/// At most this many files stay open while they wait for slower members. The others are parked.
constexpr std::size_t most_idle_files = 2;
/// How much each back fills in one job, after which other contexts are served.
constexpr std::int64_t finalize_job_bytes = 8 * mib;

}  // namespace

void GroupWork::add_part(const Job& job, const Begin& begin, std::vector<Pieces> fronts) {
  const auto& [id, member, header, has_rejoined, needs_layouts] = job.assignment.value();
  if (header) files_.try_emplace(id, File{begin.path, {storage_, crew_position_, begin.path, *header}});
  const auto open = [&file = files_.at(id).output, index = member, rejoined = has_rejoined](
                        const std::string&, const Schema& schema,
                        std::optional<std::int64_t> resumed_records) {
    return file.open(index, rejoined, schema, resumed_records);
  };
  const ContextId context = job.participants.context;
  Part& part = parts_.try_emplace({context, begin.collection}, Part{{open, crew_position_}}).first->second;
  if (needs_layouts) {
    LayoutTables& layout_tables = part.layout_tables.emplace(topology_, self_, context, mapper_);
    // Even if this back alone cannot map the memory, it must still open the file together with the others.
    attempt([&] { layout_tables.open_context(fronts); });
    for (std::size_t i = 0; i < fronts.front().layouts.size(); ++i) {
      std::vector<Pieces> tables;
      for (Pieces& front : fronts)
        tables.push_back({job.number, front.front, std::move(front.layouts.at(i).clients)});
      layout_tables.define(fronts.front().layouts[i].layout, fronts.front().layouts[i].cells,
                           std::move(tables));
    }
  }
}

std::optional<Failure> GroupWork::close(const Job& job, Id collection) {
  const ContextId context = job.participants.context;
  const MemberAssignment& assignment = job.assignment.value();
  if (job.failure) files_.at(assignment.file).output.note_loss(assignment.member);
  Part& part = part_of(job, collection);
  const bool is_foreign = part.layout_tables.has_value();
  std::optional<Failure> failure = part.output.close();
  parts_.erase({context, collection});
  if (is_foreign && parts_.lower_bound({context, INT32_MIN}) == parts_.lower_bound({context + 1, INT32_MIN}))
    mapper_.unmap(context);

  std::erase(idle_, assignment.file);
  idle_.push_back(assignment.file);
  for (; idle_.size() > most_idle_files; idle_.pop_front()) {
    if (GroupOutput& oldest = files_.at(idle_.front()).output; oldest.is_idle()) oldest.park();
  }
  return failure;
}

void GroupWork::finalize(const Job& job, JobDone& done) {
  const FileId id = job.assignment.value().file;
  std::erase(idle_, id);
  File& file = files_.at(id);
  done.failure =
      attempt([&] { done.has_more = !file.output.finalize(finalize_job_bytes * crew_position_.crew_size); });
  if (done.failure) done.failure->message = cat("file ", quote(file.path), ": ", done.failure->message);
  if (!done.has_more) files_.erase(id);
}

}  // namespace sluice::internal::daemon
