#include "client/cli/misuse.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "client/cli/descriptors.hpp"
#include "client/cli/help.hpp"
#include "common/spelling.hpp"

namespace pointserve::cli {
namespace {

using Commands = std::vector<const CLI::App*>;
using Names = std::vector<std::string>;

bool is_step(const CLI::App* command) {
  return command->get_group() == kStepsGroup;
}

// The program, then each command and step in the order given.
Commands used_commands(const CLI::App& app) {
  Commands used{&app};
  for (const CLI::App* command : app.get_subcommands()) {
    std::ranges::copy(used_commands(*command), std::back_inserter(used));
  }
  return used;
}

const CLI::App& last_command(const Commands& used) {
  return **std::find_if_not(used.rbegin(), used.rend(), is_step);
}

Commands offered_by(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App*) { return true; });
}

Names names_of(const Commands& commands) {
  Names names;
  for (const CLI::App* command : commands) names.push_back(command->get_name());
  return names;
}

std::string see_help(const CLI::App& command) {
  std::string path;
  for (const CLI::App* each = &command; each != nullptr; each = each->get_parent()) {
    path.insert(0, each->get_name() + " ");
  }
  return "see `" + path + "--help`";
}

// The error for a word in the place of one of the steps or commands of `parent`.
std::string no_such_command(const CLI::App& parent, const std::string& word) {
  const Commands offered = offered_by(parent);
  const char* kind = is_step(offered.front()) ? "step" : "command";
  if (const auto name = nearest_name(word, names_of(offered))) {
    return fmt::format("there is no {} '{}'; did you mean {}?", kind, word, *name);
  }
  return fmt::format("there is no {} '{}'; the {}s are {}", kind, word, kind,
                     fmt::join(names_of(offered), ", "));
}

std::optional<std::string> misspelt_step(const CLI::App& command, const std::string& failure) {
  const Commands steps = command.get_subcommands(is_step);
  if (steps.empty()) return std::nullopt;
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_positional() || option->check_name("MODEL")) continue;
    for (const std::string& word : option->results()) {
      std::error_code unreadable;
      const bool could_be_a_step = !word.empty() && std::isalpha(word[0] & 0xff) != 0 &&
                                   word.find_first_of("./") == std::string::npos &&
                                   !std::filesystem::exists(word, unreadable);
      if (could_be_a_step && (failure.empty() || failure.find(word) != std::string::npos)) {
        return no_such_command(command, word);
      }
    }
  }
  return std::nullopt;
}

std::string no_such_option(const Commands& used, const std::string& name) {
  for (const CLI::App* step : last_command(used).get_subcommands(is_step)) {
    if (used.back() == &last_command(used) && step->get_option_no_throw(name) != nullptr) {
      return fmt::format("{0} is an option of a step, so name the step first, as in `{1} {0}`",
                         name, step->get_name());
    }
  }
  Names known;
  for (size_t i = used.size(); i-- > 0;) {
    for (const CLI::Option* option : used[i]->get_options()) {
      for (const std::string& each : option->get_lnames()) known.push_back("--" + each);
    }
  }
  if (const auto nearest = nearest_name(name, known); nearest && *nearest != name) {
    return fmt::format("there is no option {}; did you mean {}?", name, *nearest);
  }
  return fmt::format("there is no option {} here; {}", name, see_help(*used.back()));
}

// About the first word that no command took.
std::optional<std::string> stray_word(const Commands& used) {
  Names words = used.front()->remaining(true);
  if (words.empty()) return std::nullopt;
  const std::string& word = words.front();
  if (word.size() > 1 && word[0] == '-' && std::isdigit(word[1] & 0xff) == 0) {
    return no_such_option(used, word.substr(0, word.find('=')));
  }
  const CLI::App& command = last_command(used);
  if (!offered_by(command).empty()) return no_such_command(command, word);
  return fmt::format("'{}' is one argument too many; {}", word, see_help(command));
}

std::optional<std::string> missing_part(const Commands& used) {
  for (size_t i = used.size(); i-- > 0;) {
    for (const CLI::Option* option : used[i]->get_options()) {
      if (!option->get_required() || option->count() > 0) continue;
      return fmt::format("{} needs {}; {}", used[i]->get_name(), option->get_name(),
                         see_help(*used[i]));
    }
  }
  const Commands offered = offered_by(*used.back());
  if (offered.empty()) return std::nullopt;
  return fmt::format("give a command, one of {}; {}", fmt::join(names_of(offered), ", "),
                     see_help(*used.back()));
}

}  // namespace

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const Commands used = used_commands(app);
  if (auto text = misspelt_step(last_command(used), "")) return *text;
  if (auto text = stray_word(used)) return *text;
  if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr) {
    if (auto text = missing_part(used)) return *text;
  }
  return fmt::format("{}; {}", error.what(), see_help(*used.back()));
}

std::optional<std::string> blame_misspelt_step(const CLI::App& app, const std::string& failure) {
  return misspelt_step(last_command(used_commands(app)), failure);
}

std::string in_command_line_terms(const CLI::App& app, std::string refusal) {
  const CLI::App* subject = &last_command(used_commands(app));
  std::string text;
  const std::vector<CLI::App*> steps = subject->get_subcommands();
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::string prefix = fmt::format("steps[{}]: ", i);
    if (!refusal.starts_with(prefix)) continue;
    subject = steps[i];
    text = subject->get_name() + ": ";
    refusal.erase(0, prefix.size());
  }
  // Only the word that it begins with is sure to be a field's name.
  const size_t end = refusal.find(' ');
  const std::string option = "--" + dashed(refusal.substr(0, end));
  if (subject->get_option_no_throw(option) != nullptr) refusal.replace(0, end, option);
  return text + refusal;
}

}  // namespace pointserve::cli
