#pragma once

#include "engine/protocol/messages.h"

namespace opscope::server_calls {

// What a client asks of `opscope serve`.

/// It changes whenever two opscopes of one version would no longer understand each other.
inline constexpr int protocol_version = 7;

struct SetUp {
  std::string device;
  std::string device_name;
  RunSettings settings;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SetUp, device, device_name, settings)

/// Each case's key, and its preset's fill.
using CaseKeys = std::vector<std::pair<std::string, std::string>>;

struct ListDevices {
  DeviceOptions options;
  bool only_cpu;
  OPSCOPE_CALL(ListDevices, std::vector<DeviceInfo>, options, only_cpu)
};
/// Replies with the threads that compute.
struct Open {
  SetUp set_up;
  OPSCOPE_CALL(Open, int, set_up)
};
struct ListAlgorithms {
  std::string key;
  OPSCOPE_CALL(ListAlgorithms, std::vector<std::string>, key)
};
struct MeasureCeilings {
  std::vector<Dtype> dtypes;
  OPSCOPE_CALL(MeasureCeilings, Ceilings, dtypes)
};
/// These two send events, and reply whether they got to the end.
struct Measure {
  CaseKeys cases;
  OPSCOPE_CALL(Measure, bool, cases)
};
struct MeasurePaired {
  Sides<SetUp> set_ups;
  Sides<CaseKeys> cases;
  Question question;
  OPSCOPE_CALL(MeasurePaired, bool, set_ups, cases, question)
};
/// Passes a request on to a worker that has the definitions among `options`.
struct AskDefinitions {
  DeviceOptions options;
  Message request;
  OPSCOPE_CALL(AskDefinitions, Message, options, request)
};
using All = CallList<ListDevices, AskDefinitions, Open, ListAlgorithms, MeasureCeilings, Measure,
                     MeasurePaired>;

}  // namespace opscope::server_calls
