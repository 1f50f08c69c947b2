#include "engine/app/completion.h"

#include <CLI/CLI.hpp>

#include "engine/base/names.h"
#include "engine/catalog/user_presets.h"
#include "engine/import/models/transformer.h"
#include "engine/model/set_up/fill.h"
#include "engine/ops/table.h"
#include "engine/ops/weight_types.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope {
namespace {

std::vector<std::string> dtypes_of_all_operators() {
  std::vector<std::string> names;
  for (const Operator* const op : all_operators()) {
    for (const Dtype dtype : op->dtypes) {
      add_once(names, std::string(name_of(dtype)));
    }
  }
  return names;
}

std::vector<std::string> values_of(const std::string& option) {
  using Names = std::vector<std::string>;
  const std::map<std::string, Names (*)()> lists{
      {"--preset", [] { return names_of(all_presets().presets, &Preset::name); }},
      {"--op", [] { return names_of(all_operators(), &Operator::name); }},
      {"--dtype", dtypes_of_all_operators},
      {"--layout", layout_names},
      {"--weights", weight_names},
      {"--phase", [] { return names_of(phase_names); }},
      {"--fill", [] { return names_of(all_fills(), &Fill::name); }},
      {"--isa", [] { return names_of(cpu::instruction_sets); }},
      {"--cache", [] { return names_of(cache_modes); }},
      {"--format", [] { return names_of(output_formats); }},
  };
  return lists.contains(option) ? lists.at(option)() : Names();
}

/// Those of the command, and of the commands that it is within.
std::vector<const CLI::Option*> options_of(const CLI::App* command) {
  std::vector<const CLI::Option*> options;
  for (; command != nullptr; command = command->get_parent()) {
    std::ranges::copy(command->get_options(), std::back_inserter(options));
  }
  return options;
}

bool takes_a_value(const CLI::App* command, const std::string& word) {
  return word.starts_with('-') &&
         std::ranges::any_of(options_of(command), [&](const CLI::Option* option) {
           return option->check_name(word) && option->get_items_expected_max() > 0;
         });
}

std::vector<const CLI::App*> shown_commands(const CLI::App* parent) {
  return parent->get_subcommands([](const CLI::App* own) { return !own->get_group().empty(); });
}

}  // namespace

std::vector<std::string> completions(const CLI::App& app, std::vector<std::string> words) {
  // Bash makes a word of the sign in `--name=value`, and zsh does not.
  const std::string typed = words.empty() || words.back() == "=" ? "" : words.back();
  words.resize(words.empty() ? 0 : words.size() - 1);
  std::erase(words, "=");
  const CLI::App* command = &app;
  std::string option;  // That is yet to get its value.
  for (const std::string& word : words) {
    for (const CLI::App* const inner : shown_commands(command)) {
      command = option.empty() && inner->get_name() == word ? inner : command;
    }
    option = option.empty() && takes_a_value(command, word) ? word : "";
  }
  if (typed.starts_with("--") && typed.find('=') != std::string::npos) {
    option = typed.substr(0, typed.find('='));
  }

  std::vector<std::string> offered = values_of(option);
  if (option.empty() && typed.starts_with('-')) {
    for (const CLI::Option* const own : options_of(command)) {
      for (const std::string& name : own->get_lnames()) {
        add_once(offered, "--" + name);
      }
    }
  } else if (option.empty()) {
    offered = names_of(shown_commands(command), &CLI::App::get_name);
  }
  const std::string kept = typed.substr(0, typed.find_last_of("=,") + 1);
  for (std::string& word : offered) {
    word.insert(0, kept);
  }
  std::erase_if(offered, [&](const std::string& word) { return !word.starts_with(typed); });
  return offered;
}

}  // namespace opscope
