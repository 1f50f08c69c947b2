#pragma once

#include <unordered_map>
#include <unordered_set>

#include "engine/import/onnx/facts.h"
#include "engine/import/shape_file.h"

namespace opscope::onnx_import {

/// A model's dynamic dimensions. One without a name is called after its input: "image.2".
struct DynamicDimensions {
  explicit DynamicDimensions(const onnx::GraphProto& graph);

  /// Those with "batch" in their name, or else the first of the first input, and nameless first
  /// ones.
  std::vector<std::string> batch;
  std::vector<std::string> others;
  std::int64_t fixed_batch = 1;  ///< If `batch` is empty: the first input's first size.
};

/// What is known of each tensor of a graph, once its dynamic dimensions have sizes.
class GraphFacts {
 public:
  /// Throws an InputError for an impossible layer or size.
  GraphFacts(const onnx::ModelProto& model, DimensionSizes sizes);

  Call call(const onnx::NodeProto& node) const;
  const Facts& of(const std::string& tensor) const;
  /// Throws a Doubt if they are not known.
  const Dims& dims(const std::string& tensor) const;
  /// Whether it follows from the weights and the shapes alone, so that it costs nothing in a run.
  bool is_constant(const std::string& tensor) const { return constants_.contains(tensor); }
  int opset() const { return opset_; }

 private:
  Facts declared(const onnx::ValueInfoProto& info) const;
  void add_outputs(const onnx::NodeProto& node);
  void prefer_stored(const std::string& name, Facts& facts) const;

  DimensionSizes sizes_;
  int opset_;
  std::unordered_set<std::string> constants_{""};
  std::unordered_map<std::string, const onnx::ValueInfoProto*> stored_;
  std::unordered_map<std::string, Facts> facts_;
  Facts undeclared_{.doubt = "an input is nowhere in the graph"};
};

/// The first of its inputs' doubts. Empty if all their shapes are known.
std::string first_doubt(const Call& call);

}  // namespace opscope::onnx_import
