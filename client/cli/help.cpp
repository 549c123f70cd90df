#include "client/cli/help.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

namespace pointserve::cli {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kColumn = 30;

// Continues `text` with the words, on further lines that start at `indent`.
std::string wrapped(std::string text, const std::string& words, size_t indent) {
  std::istringstream stream(words);
  for (std::string word; stream >> word;) {
    const size_t used = text.size() - (text.rfind('\n') + 1);
    if (used > indent) {
      text += used + 1 + word.size() > kWidth ? '\n' + std::string(indent, ' ') : " ";
    }
    text += word;
  }
  return text + '\n';
}

std::string row(const std::string& name, const std::string& description) {
  if (description.empty()) return "  " + name + '\n';
  const bool fits = name.size() + 4 <= kColumn;
  return wrapped(fits ? fmt::format("  {:{}}", name, kColumn - 2)
                      : fmt::format("  {}\n{:{}}", name, "", kColumn),
                 description, kColumn);
}

// "a|b" for CLI11's "TEXT:{a,b}", and "N" for its "UINT:INT in [1 - 9]".
std::string value_name(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  if (const size_t brace = type.find('{'); brace != std::string::npos) {
    std::string choices = type.substr(brace + 1, type.find('}') - brace - 1);
    std::ranges::replace(choices, ',', '|');
    return choices;
  }
  const std::string name = type.substr(0, type.find(':'));
  if (name == "TEXT" && option.check_lname("output")) return "OUT";
  return name == "FLOAT" ? "NUMBER" : name == "INT" || name == "UINT" ? "N" : name;
}

class Help : public CLI::Formatter {
 public:
  Help() { label("SUBCOMMAND", "COMMAND"); }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = Formatter::make_usage(app, std::move(name));
    const auto is_step = [](const CLI::App* each) { return each->get_group() == kStepsGroup; };
    if (app->get_subcommands(is_step).empty()) return usage;
    return usage.substr(0, usage.rfind('[')) + "[STEP...]\n";
  }

  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    const std::string value = option->get_type_size() == 0 ? "" : value_name(*option);
    std::string name = option->get_name(is_positional, !is_positional);
    std::string description = option->get_description();
    if (!is_positional && !value.empty()) name += " " + value;
    if (is_positional && value.find('|') != std::string::npos) description += ": " + value;
    if (!value.empty() && !option->get_default_str().empty()) {
      description += "; " + option->get_default_str() + " by default";
    }
    if (option->get_required() && !is_positional && !description.ends_with("required.")) {
      description += description.ends_with('.') ? " Required." : "; required";
    }
    return row(name, description);
  }

  std::string make_subcommand(const CLI::App* command) const override {
    return row(command->get_name(), command->get_description());
  }

  // Indented lines are examples, and stay as they are.
  std::string make_footer(const CLI::App* app) const override {
    std::istringstream lines(app->get_footer());
    std::string text;
    for (std::string line; std::getline(lines, line);) {
      text += line.starts_with(' ') ? line + '\n' : wrapped("", line, 0);
    }
    if (app->get_parent() != nullptr) {
      text +=
          "\n`pointserve --help` has the options of every command, such as --local and --json.\n";
    }
    return text;
  }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    return wrapped("", app->get_description(), 0) + make_usage(app, std::move(name)) +
           make_positionals(app) + make_groups(app, mode) + make_subcommands(app, mode) + '\n' +
           make_footer(app);
  }
};

}  // namespace

void use_our_help(CLI::App& app) {
  app.formatter(std::make_shared<Help>());
}

}  // namespace pointserve::cli
