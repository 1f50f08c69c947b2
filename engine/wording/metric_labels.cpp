#include "engine/wording/metric_labels.h"

#include "engine/base/units.h"
#include "engine/model/result.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

MetricInfo metric_info(const std::string& name) {
  for (const Operator* op : all_operators()) {
    for (const MetricInfo& info : op->metric_infos()) {
      if (info.name == name) {
        return info;
      }
    }
  }
  return name == energy_metric ? MetricInfo{name, "Energy a launch", " J"}
                               : MetricInfo{name, name, ""};
}

}  // namespace

std::string metric_title(const std::string& name) {
  return metric_info(name).title;
}

std::string format_metric(const std::string& name, double value) {
  const std::string unit = metric_info(name).unit;
  return format_number(unit == "%" ? 100 * value : value) + unit;
}

}  // namespace opscope
