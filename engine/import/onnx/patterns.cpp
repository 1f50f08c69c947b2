#include "engine/import/onnx/patterns.h"

#include <algorithm>
#include <map>

#include "engine/base/names.h"
#include "engine/import/onnx/plain_ops.h"

namespace opscope::onnx_import {
namespace {

using Nodes = std::vector<const onnx::NodeProto*>;
using OpTypes = std::vector<std::string>;

/// A function of one tensor. Exporters order its arithmetic in many ways, so that is only counted.
struct Formula {
  std::string op;
  std::map<std::string, std::ptrdiff_t> landmarks;  ///< The ops that it has exactly this often.
  OpTypes arithmetic;
  std::ptrdiff_t least_arithmetic = 0;
  std::ptrdiff_t most_arithmetic = 0;
  /// What it may take besides its tensor.
  enum class Parameters : std::uint8_t { none, scalars, vectors } parameters = Parameters::none;
};

const std::vector<Formula>& formulas() {
  using enum Formula::Parameters;
  static const std::vector<Formula> all{
      {"layer_norm",
       {{"ReduceMean", 2}, {"Sqrt", 1}},
       {"Sub", "Pow", "Mul", "Add", "Div", "Reciprocal"},
       4,
       8,
       vectors},
      {"rms_norm",
       {{"ReduceMean", 1}, {"Sqrt", 1}},
       {"Pow", "Mul", "Add", "Div", "Reciprocal"},
       3,
       5,
       vectors},
      {"gelu", {{"Erf", 1}}, {"Mul", "Add", "Div"}, 4, 4, scalars},
      {"gelu:tanh=1", {{"Tanh", 1}}, {"Pow", "Mul", "Add"}, 7, 8, scalars},
      {"silu", {{"Sigmoid", 1}}, {"Mul"}, 1, 1, none}};
  return all;
}

class PatternFinder {
 public:
  PatternFinder(const onnx::GraphProto& graph, const GraphFacts& facts) : facts_(facts) {
    for (const onnx::NodeProto& node : graph.node()) {
      if (is_standard(node) && node.input_size() > 0 && node.output_size() > 0) {
        producers_[node.output(0)] = &node;
        add_reader(node);
      }
    }
    for (const onnx::NodeProto& node : graph.node()) {
      if (is_standard(node) && node.op_type() == "Softmax") {
        find_attention(node);
      }
    }
    for (const onnx::ValueInfoProto& input : graph.input()) {
      find_formula(input.name());
    }
    for (const onnx::NodeProto& node : graph.node()) {
      if (node.output_size() > 0) {
        find_formula(node.output(0));
      }
    }
  }

  std::vector<Pattern> patterns() && { return std::move(patterns_); }

 private:
  /// More than any pattern has of nodes, or of readers of one tensor.
  static constexpr std::size_t most_nodes = 24;

  void add_reader(const onnx::NodeProto& node) {
    for (const std::string& input : node.input()) {
      if (Nodes& readers = readers_[input]; readers.size() < most_nodes) {
        add_once(readers, &node);
      }
    }
  }

  void claim(Pattern pattern) {
    claimed_.insert(pattern.nodes.begin(), pattern.nodes.end());
    patterns_.push_back(std::move(pattern));
  }

  Nodes free_readers(const std::string& tensor) const {
    Nodes nodes = readers_.contains(tensor) ? readers_.at(tensor) : Nodes();
    std::erase_if(nodes, [&](const auto* node) { return claimed_.contains(node); });
    return nodes;
  }

  bool is_parameter(const std::string& tensor, Formula::Parameters allowed) const {
    const std::optional<Dims>& dims = facts_.of(tensor).dims;
    if (allowed == Formula::Parameters::none || !dims || dims->size() > 1) {
      return false;
    }
    return allowed == Formula::Parameters::vectors || dims->empty() || dims->front() == 1;
  }

  /// The nodes of the formula's kinds that need nothing but `x`, each other and parameters.
  Nodes closure(const std::string& x, const Formula& formula) const {
    Nodes nodes;
    std::vector<std::string> tensors{x};
    const auto is_at_hand = [&](const std::string& input) {
      return contains(tensors, input) || is_parameter(input, formula.parameters);
    };
    for (std::size_t i = 0; i < tensors.size() && nodes.size() < most_nodes; ++i) {
      for (const onnx::NodeProto* node : free_readers(tensors[i])) {
        const std::string& type = node->op_type();
        const bool fits = formula.landmarks.contains(type) || contains(formula.arithmetic, type) ||
                          (type == "Cast" && formula.parameters == Formula::Parameters::vectors);
        if (fits && !contains(nodes, node) && std::ranges::all_of(node->input(), is_at_hand)) {
          nodes.push_back(node);
          tensors.push_back(node->output(0));
        }
      }
    }
    return nodes;
  }

  bool spells(const Nodes& nodes, const Formula& formula, Dims dims) const {
    const auto count_of = [&](const OpTypes& types) {
      return std::ranges::count_if(
          nodes, [&](const auto* node) { return contains(types, node->op_type()); });
    };
    const std::ptrdiff_t arithmetic = count_of(formula.arithmetic);
    dims.back() = 1;
    const auto averages_other_axes = [&](const onnx::NodeProto* node) {
      return node->op_type() == "ReduceMean" && facts_.of(node->output(0)).dims != dims;
    };
    return arithmetic >= formula.least_arithmetic && arithmetic <= formula.most_arithmetic &&
           std::ranges::all_of(formula.landmarks,
                               [&](const auto& landmark) {
                                 return count_of({landmark.first}) == landmark.second;
                               }) &&
           std::ranges::none_of(nodes, averages_other_axes);
  }

  /// A SiLU that only multiplies a tensor of its own shape is a SwiGLU.
  void add_gate(Pattern& silu) const {
    const Nodes next = free_readers(silu.nodes.back()->output(0));
    const auto has_the_shape = [&](const std::string& input) {
      return facts_.of(input).dims == facts_.of(silu.operands[0]).dims;
    };
    if (next.size() == 1 && next[0]->op_type() == "Mul" &&
        std::ranges::all_of(next[0]->input(), has_the_shape)) {
      silu.op = "swiglu";
      silu.nodes.push_back(next[0]);
    }
  }

  void find_formula(const std::string& x) {
    const std::optional<Dims>& dims = facts_.of(x).dims;
    if (!dims || dims->size() < 2 || facts_.is_constant(x)) {
      return;
    }
    for (const Formula& formula : formulas()) {
      if (Pattern pattern{formula.op, {x}, closure(x, formula)};
          spells(pattern.nodes, formula, *dims)) {
        if (formula.op == "silu") {
          add_gate(pattern);
        }
        claim(std::move(pattern));
      }
    }
  }

  /// From a tensor back to the MatMul that made it, through scaling and masking. Empty if none did.
  Nodes path_to_product(const std::string& tensor, int steps) const {  // NOLINT(misc-no-recursion)
    const auto found = producers_.find(tensor);
    if (found == producers_.end() || claimed_.contains(found->second) || steps == 0) {
      return {};
    }
    const onnx::NodeProto* const node = found->second;
    if (node->op_type() == "MatMul") {
      return {node};
    }
    if (contains(OpTypes{"Add", "Sub", "Mul", "Div", "Where", "Cast"}, node->op_type()) &&
        node->input_size() <= 3) {
      for (const std::string& input : node->input()) {
        if (Nodes path = path_to_product(input, steps - 1); !path.empty()) {
          path.push_back(node);
          return path;
        }
      }
    }
    return {};
  }

  /// From a softmax's output on to the MatMul that takes it first. Empty if there is none.
  Nodes path_to_values(std::string tensor) const {
    Nodes path;
    while (path.size() < most_nodes) {
      Nodes next = free_readers(tensor);
      const auto tests =
          std::ranges::partition(next, [](const auto* node) { return node->op_type() != "IsNaN"; });
      path.insert(path.end(), tests.begin(), tests.end());
      if (next.size() != tests.size() + 1) {
        break;
      }
      path.push_back(next[0]);
      if (next[0]->op_type() == "MatMul" && next[0]->input(0) == tensor) {
        return path;
      }
      if (!contains(OpTypes{"Cast", "Dropout", "Identity", "Where"}, next[0]->op_type())) {
        break;
      }
      tensor = next[0]->output(0);
    }
    return {};
  }

  void find_attention(const onnx::NodeProto& softmax) {
    constexpr int most_steps = 6;
    if (softmax.input_size() != 1 || softmax.output_size() != 1) {
      return;
    }
    Nodes nodes = path_to_product(softmax.input(0), most_steps);
    const Nodes after = path_to_values(softmax.output(0));
    if (nodes.empty() || after.empty() || find_attribute(*nodes[0], in_integers) != nullptr ||
        find_attribute(*after.back(), in_integers) != nullptr || nodes[0]->input_size() != 2 ||
        after.back()->input_size() != 2) {
      return;
    }
    const std::vector<std::string> operands{nodes[0]->input(0), nodes[0]->input(1),
                                            after.back()->input(1)};
    const Dims q = facts_.of(operands[0]).dims.value_or(Dims());
    Dims k = facts_.of(operands[1]).dims.value_or(Dims());
    const std::int64_t axis = integer_attribute(softmax, "axis", facts_.opset() < 13 ? 1 : -1);
    if (q.size() < 3 || k.size() != q.size() || (axis != -1 && axis != std::ssize(q) - 1)) {
      return;
    }
    if (integer_attribute(*nodes[0], "transB", 0) == 0) {
      std::swap(k.back(), k[k.size() - 2]);
    }
    if (facts_.of(operands[2]).dims == k && std::equal(q.begin(), q.end() - 2, k.begin())) {
      nodes.insert(nodes.begin(), &softmax);
      nodes.insert(nodes.end(), after.begin(), after.end());
      claim({"attention", operands, nodes});
    }
  }

  const GraphFacts& facts_;
  std::unordered_map<std::string, const onnx::NodeProto*> producers_;
  std::unordered_map<std::string, Nodes> readers_;
  std::unordered_set<const onnx::NodeProto*> claimed_;
  std::vector<Pattern> patterns_;
};

}  // namespace

std::vector<Pattern> find_patterns(const onnx::GraphProto& graph, const GraphFacts& facts) {
  return PatternFinder(graph, facts).patterns();
}

}  // namespace opscope::onnx_import
