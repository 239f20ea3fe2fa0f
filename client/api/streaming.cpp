// The public calls on the clock and on checkpoints.
#include "client/api/boundary.hpp"
#include "protocol/platform/os/path.hpp"

using namespace sluice::internal;
using namespace sluice::internal::client;

int sluice_set_clock(sluice_context* context, const char* calendar, const char* start) {
  return on_context(context, "sluice_set_clock", [&](Streams& streams) {
    streams.set_clock(required(calendar, "calendar"), required(start, "start"));
  });
}

int sluice_set_time(sluice_context* context, double seconds) {
  return on_context(context, "sluice_set_time", [&](Streams& streams) { streams.set_time(seconds); });
}

int sluice_is_due(sluice_context* context, sluice_id field, int* due) {
  return on_context<Order::any>(context, "sluice_is_due", [&](Streams& streams) {
    required(due, "due");
    *due = streams.is_due(field) ? 1 : 0;
  });
}

int sluice_checkpoint(sluice_context* context, const char* path, sluice_ticket* ticket) {
  return on_context(context, "sluice_checkpoint", [&](Streams& streams) {
    set_ticket(ticket, streams.checkpoint(os::absolute_path(required(path, "path"))));
  });
}

int sluice_restore(sluice_context* context, const char* path, double* seconds) {
  return on_context(context, "sluice_restore", [&](Streams& streams) {
    const double restored = streams.restore(os::absolute_path(required(path, "path")));
    if (seconds != nullptr) *seconds = restored;
  });
}
