#pragma once

#include <unordered_map>
#include <unordered_set>

#include "engine/import/onnx/facts.h"
#include "engine/import/shape_file.h"

namespace opscope::onnx_import {

/// A model's dynamic dimensions. One without a name is called after its input: "image.2".
struct DynamicDimensions {
  explicit DynamicDimensions(const onnx::GraphProto& graph);

  /// A batch that is given a size by its name is as if the model had been made for that.
  void fix_batch(const DimensionSizes& sizes);

  /// Those with "batch" in their name. Or else the first of the first input, unless its name is a
  /// length's, and nameless first ones.
  std::vector<std::string> batch;
  std::vector<std::string> others;
  bool is_batch_fixed = false;
  std::int64_t fixed_batch = 1;  ///< The size given, or else the first input's first size.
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
  void fall_back_on_stored(const std::string& name, Facts& facts);

  DimensionSizes sizes_;
  int opset_;
  bool has_stale_shapes_ = false;
  std::unordered_set<std::string> constants_{""};
  std::unordered_map<std::string, const onnx::ValueInfoProto*> stored_;
  std::unordered_map<std::string, Facts> facts_;
  Facts undeclared_{.doubt = "an input is nowhere in the graph"};
};

/// The first of its inputs' doubts. Empty if all their shapes are known.
std::string first_doubt(const Call& call);

}  // namespace opscope::onnx_import
