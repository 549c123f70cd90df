#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/bench/summary.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/progress_line.hpp"
#include "client/lib/parts.hpp"
#include "common/io/error.hpp"

namespace pointserve::cli {
namespace {

constexpr std::size_t kMaxClients = 1000;
constexpr std::size_t kMaxRequests = 100'000'000;
constexpr double kMinRate = 0.001;
constexpr double kMaxRate = 1e6;

struct Arguments {
  bench::Options options;
  std::vector<Request> requests;
};

// Such as "filter + infer".
std::string name_of(const v1::Frame& frame) {
  std::string name;
  for (const v1::Operation& operation : frame.operations()) {
    if (!name.empty()) name += " + ";
    name += v1::Operation::descriptor()->FindFieldByNumber(operation.kind_case())->name();
  }
  return name;
}

// Moves the points out of the frame, so that they are sent as a driver's would be: with no copy.
bench::Job to_job(v1::Frame frame) {
  client::Attachments attachments;
  client::for_each<v1::Buffer>(frame, [&](v1::Buffer& buffer) {
    attachments.emplace_back(std::move(*buffer.mutable_data()));
    buffer.set_attachment(attachments.size() - 1);
  });
  return {name_of(frame), std::move(frame), std::move(attachments)};
}

std::filesystem::path model_folder(const std::vector<Request>& requests) {
  std::filesystem::path folder;
  for (const Request& request : requests) {
    if (request.model_folder.empty()) continue;
    if (!folder.empty() && folder != request.model_folder) {
      io::fail("--local serves one model; start pointserve-server --models DIR to mix several");
    }
    folder = request.model_folder;
  }
  return folder;
}

void run(Arguments& arguments, const GlobalOptions& global) {
  bench::Options& options = arguments.options;
  if (options.clients == 0) options.clients = arguments.requests.size();
  if (options.clients < arguments.requests.size()) {
    io::fail("--clients must be at least the number of commands, {}", arguments.requests.size());
  }
  if (options.requests < options.clients) io::fail("--requests must be at least --clients");
  if (options.copy && options.transport != bench::Transport::kSharedMemory) {
    io::fail("--copy needs --transport shm");
  }

  const Session session(global, model_folder(arguments.requests));
  std::vector<bench::Job> jobs;
  for (Request& request : arguments.requests) {
    bench::Job& job = jobs.emplace_back(to_job(std::move(request.frame)));
    for (v1::Frame& frame : request.sequel) job.sequel.push_back(to_job(std::move(frame)));
    if (!job.sequel.empty()) continue;
    const v1::FrameResult result = session.client().run(job.frame, job.attachments);
    client::check(result);
    request.finish(result);
  }

  const bench::Run run = [&] {
    const ProgressLine line(options.requests, "requests");
    return bench::run_load(session.client(), jobs, options,
                           [&](std::size_t answered) { line.update(answered); });
  }();
  if (global.json) return print(bench::to_report(run, jobs), true);
  std::cout << bench::to_text(run, jobs);
}

// The commands, and an `and` that has them all again.
void add_commands(CLI::App& parent, const GlobalOptions& global, const RequestHandler& handle) {
  add_request_commands(parent, global, Output::kOptional, handle);
  add_tracking_commands(parent, global, handle);
  CLI::App& more = *parent.add_subcommand("and", "A further command, for some of the clients");
  more.preparse_callback(
      [&more, &global, handle](std::size_t) { add_commands(more, global, handle); });
  parent.require_subcommand(1, 2);
}

}  // namespace

void add_bench_command(CLI::App& parent, const GlobalOptions& options) {
  using bench::Phases;
  using bench::Transport;
  const auto arguments = std::make_shared<Arguments>();
  bench::Options& load = arguments->options;
  load.clients = 0;

  CLI::App& command = *parent.add_subcommand("bench", "Repeat a request and report its timings");
  command.add_option("--requests", load.requests, "Of all clients together")
      ->check(CLI::Range(std::size_t{1}, kMaxRequests))
      ->capture_default_str();
  command.add_option("--clients", load.clients, "Connections; by default one for each command")
      ->check(CLI::Range(std::size_t{1}, kMaxClients));
  CLI::Option* rate =
      command
          .add_option("--rate", load.rate,
                      "Requests a second from each client, timed from when each was due; by "
                      "default each follows the last reply")
          ->check(finite_number)
          ->check(CLI::Range(kMinRate, kMaxRate));
  add_choice(
      command, "--phases", load.phases,
      {{"spread", Phases::kSpread}, {"random", Phases::kRandom}, {"together", Phases::kTogether}},
      "When in each period the clients send; spread evenly by default")
      ->needs(rate);
  add_choice(command, "--transport", load.transport,
             {{"unary", Transport::kUnary},
              {"stream", Transport::kStream},
              {"shm", Transport::kSharedMemory}},
             "unary by default");
  command.add_flag("--resident", load.resident, "Upload the clouds once, and fetch no output");
  command.add_flag("--copy", load.copy, "For shm: count copying the inputs into the lease");
  command
      .add_option("--fields", load.fields, "Send only x, y, z and these, such as intensity,ring")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_commands(command, options,
               [arguments](Request request) { arguments->requests.push_back(std::move(request)); });
  command.footer(R"(Commands joined by `and` are dealt to the clients in turn. Examples:
  pointserve bench --transport shm filter scan.pcd voxel-grid --leaf 0.2
  pointserve bench --clients 32 --rate 20 filter a.pcd voxel-grid --leaf 1 and register a.pcd b.pcd)");
  command.callback([arguments, &options] { run(*arguments, options); });
}

}  // namespace pointserve::cli
