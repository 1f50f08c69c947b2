#pragma once

#include <string>

#include "engine/backends/device.h"

// What kernels must do on any device. All of these are for use inside a property.
namespace opscope::test {

// Each gives the key of an odd problem.
std::string pick_pooling();
std::string pick_rowwise();
std::string pick_plain_pass();
std::string pick_small_convolution();
/// Of several tiles along one dimension.
std::string pick_long_convolution();
/// Whose channels come in whole vectors.
std::string pick_aligned_convolution();
/// Of many small groups, down to one channel each.
std::string pick_grouped_convolution();

std::string pick_float_convolution();
std::string pick_matmul();
std::string pick_float_pooling();

std::string pick_attention();
/// Plain or grouped, with `weights` or else any.
std::string pick_linear(std::string weights = "");
/// Of the ops named, which take rows and columns.
std::string pick_row_function(const std::vector<std::string>& ops);
std::string pick_rope();
/// Any of those, and small enough for the emulation.
std::string pick_small_transformer_op();
/// Of a norm or an activation.
std::string pick_row_gradient();

/// For a library. Only a dtype that it lacks, or the ceil mode, excuses it.
void assert_valid_or_unsupported(Device& device, const std::string& impl, const std::string& key);

/// On random or extreme inputs, each candidate's output is the reference's, byte for byte.
void assert_the_references_bytes(Device& device, const std::string& impl, const std::string& key);

/// By each candidate's name, the reserves too: why it fails the check, or nothing.
using Faults = std::map<std::string, std::string>;
/// This one may also be used outside a property.
Faults faults_of_candidates(Device& device, const std::string& impl, const Problem& problem,
                            const Tensors& inputs);
void assert_every_candidate_passes(Device& device, const std::string& impl, const std::string& key);

/// For inputs that stay on the device, the check expects what it does for them on the host.
void assert_the_hosts_expectations(Device& device, const std::string& key);

/// The device draws what the CPU does, up to the last bits that their functions may differ in.
void assert_the_cpus_fill(Device& device);

}  // namespace opscope::test
