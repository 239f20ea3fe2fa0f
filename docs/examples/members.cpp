// members NAME...: each job of these names writes its index along the member dimension of one file.
#include <iostream>
#include <sluice/sluice.hpp>

namespace {

void run(MPI_Comm ranks, const std::string& names) {
  sluice::Context io(ranks, "unnamed");  // $SLUICE_CONTEXT names each job.
  const sluice::Handler on_loss = io.on(SLUICE_EVENT_MEMBER_LOST, [](const sluice::Event& event) {
    std::cerr << event.source << " is lost: " << event.message << '\n';
  });
  const sluice::Group group = io.invite("ensemble", names);
  group.formed().wait();

  const sluice::Collection scores = io.define_collection("scores", {{"group", "ensemble"}});
  const auto score = scores.define_variable<double>("score", "time member");
  scores.begin("scores.nc");
  score.put(0.5 * group.index());
  scores.commit();
  scores.close_file();
  group.fence().wait();  // All have closed it, so it has its final name.

  if (group.index() == 0) io.publish("scores", "scores.nc");
  std::cout << "Wrote " << io.lookup("scores", {{"wait_for", "1 min"}}) << '\n';
  group.fence().wait();  // The key goes when its context does.
  io.disconnect();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const sluice::Runtime runtime;
    std::string names;
    for (int i = 1; i < argc; ++i) names += std::string(argv[i]) + ' ';
    run(runtime.communicator(), names);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "members: " << error.what() << '\n';
    return 1;
  }
}
