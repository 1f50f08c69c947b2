#pragma once

#include <map>

#include "engine/import/models/transformer.h"

namespace opscope::model_import {

/// Throws an InputError past the limit of a size or a count.
std::int64_t bounded_product(std::int64_t one, std::int64_t other);

/// One kind of matrix, by GGUF's name for it, and its outputs.
struct MatrixPart {
  std::string tensor;
  std::int64_t n;
};

/// Matrices that read the same input, in each of `layers`.
struct Matrices {
  std::int64_t layers;
  std::vector<MatrixPart> parts;
  std::int64_t k;
  std::int64_t experts = 1;
};

/// Those parts that have one format run as one product.
struct FusedProduct {
  std::string weights;  ///< One of the `weight_names`.
  std::int64_t n;
  std::int64_t layers;
};

/// Gives a phase's matrices their formats, and adds up what they hold.
class WeightLedger {
 public:
  /// `weights` is one of the `weight_names`, or empty for the types that the file has.
  WeightLedger(const StoredTensors& stored, std::string weights)
      : stored_(&stored), weights_(std::move(weights)) {}

  /// Throws an InputError if the file does not have them in that many layers.
  std::vector<FusedProduct> add(const Matrices& matrices);
  void fill_in(ModelPhase& phase) const;
  /// What is not timed in the format that it should have. Throws an InputError if that is all.
  std::vector<std::string> left_out() const;

 private:
  bool asks_to_quantize() const;
  std::string add_in_one_format(std::int64_t n, std::int64_t k, double elements);
  std::string add_as_stored(const std::string& type, std::int64_t k, double elements);

  const StoredTensors* stored_;
  std::string weights_;
  double all_elements_ = 0;
  double plain_elements_ = 0;
  double other_bytes_ = 0;
  /// The elements of each stored type that are timed as another.
  std::map<std::pair<std::string, std::string>, double> stand_ins_;
};

}  // namespace opscope::model_import
