#include "engine/app/shape_form.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/selection.h"
#include "engine/measure/budget.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

Fields example_fields(const Operator& op, bool with_depth) {
  return parse_key_fields(std::string(op.example) + (with_depth ? ",d=8,t=3" : ""));
}

std::string describe_problem(const Problem& problem) {
  return fmt::format("output {}, {} GFLOP, {} in {}", output_sizes(problem),
                     format_number(problem.flops() / 1e9), format_bytes(problem.bytes()),
                     name_of(problem.types.input));
}

}  // namespace

bool can_have_depth(const Operator& op) {
  try {
    op.make_shape(example_fields(op, true), op.dtypes.front());
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<FormRow> shape_form(const Operator& op, bool with_depth) {
  const Fields example = example_fields(op, with_depth && can_have_depth(op));
  std::vector<FormRow> rows;
  for (const ShapeField& field : make_problem(op, example, op.dtypes.front()).full_shape().fields) {
    const bool is_given = example.contains(field.name);
    if (!is_given && (field.name.starts_with("out_") || op.is_defined())) {
      continue;
    }
    if (rows.empty() || rows.back().label != op.field_label(field.name)) {
      rows.push_back({op.field_label(field.name)});
    }
    const std::string value = field.name.starts_with("pad_end") ? "as the pad" : field.text();
    rows.back().fields.push_back({field.name, is_given ? value : "", is_given ? "" : value});
  }
  for (FormRow& row : rows) {
    const std::string names = join(names_of(row.fields, &FormField::name));
    row.label +=
        names == row.label || names.find('_') != std::string::npos ? "" : " (" + names + ")";
  }
  return rows;
}

ShapeOutcome explain_shape(const std::string& key, const DeviceInfo& device) {
  try {
    const std::vector<Case> cases = select_cases({.shapes = {key}}, device);
    const std::string first = describe_problem(cases.front().problem);
    const std::string sizes =
        cases.front().origin.swept.empty()
            ? "It has " + first
            : "From " + first + "\nto " + describe_problem(cases.back().problem);
    return {true, sizes + ".\n" + describe(estimate_run(cases, device, {}), cases.size()) + '.'};
  } catch (const InputError& error) {
    // The fields are in view, so their key need not be said.
    std::string text = error.what();
    const std::string context = "shape " + in_quotes(key) + ": ";
    return {false,
            "Impossible: " + text.erase(0, text.starts_with(context) ? context.size() : 0) + '.'};
  }
}

}  // namespace opscope
