#include "engine/history/case_rows.h"

#include "engine/base/errors.h"
#include "engine/history/absent_operator.h"
#include "engine/history/columns.h"
#include "engine/ops/table.h"

namespace opscope::rows {
namespace {

using Json = nlohmann::json;
using Networks = std::map<std::string, std::shared_ptr<Network>>;

Networks read_networks(const Json& json) {
  Networks networks;
  for (const auto& [name, left_out] : json.items()) {
    networks[name] =
        std::make_shared<Network>(Network{name, left_out.get<std::vector<std::string>>()});
  }
  return networks;
}

/// Empty for a case that stands alone.
std::string origin_text(const Origin& origin) {
  if (!origin.network && origin.swept.empty()) {
    return "";
  }
  Json json{{"network", origin.network ? Json(origin.network->name) : Json()},
            {"layer", origin.layer},
            {"swept", origin.swept}};
  if (!origin.batch.field.empty()) {
    json.update({{"per_batch", origin.batch.field}, {"at_batch", origin.batch.size}});
  }
  if (origin.network && origin.network->phase) {
    json["phase"] = *origin.network->phase;
  }
  if (origin.network && origin.network->lacks_costly_work) {
    json["incomplete"] = true;
  }
  if (origin.network && origin.network->flops_share < 1) {
    json["flops_share"] = origin.network->flops_share;
  }
  if (origin.network && origin.network->is_recording) {
    json["recorded"] = true;
  }
  return json_text(json);
}

/// It also tells the network what only its cases hold.
Origin read_origin(const std::string& stored, const Networks& networks) {
  if (stored.empty()) {
    return {};
  }
  const Json json = Json::parse(stored);
  const auto network = json.at("network").is_null() ? nullptr : networks.at(json.at("network"));
  if (network) {
    network->phase = json.value("phase", Json()).get<std::optional<ModelPhase>>();
    network->lacks_costly_work = json.value("incomplete", false);
    network->is_recording = json.value("recorded", false);
    network->flops_share = json.value("flops_share", 1.0);
  }
  return {network,
          {json.value("per_batch", ""), json.value("at_batch", std::int64_t{1})},
          json.at("layer"),
          json.at("swept").get<std::vector<SweptValue>>()};
}

}  // namespace

Json networks_of(const std::vector<Case>& cases) {
  Json networks = Json::object();
  for (const Case& one : cases) {
    if (one.origin.network && !networks.contains(one.origin.network->name)) {
      networks[one.origin.network->name] = one.origin.network->left_out;
    }
  }
  return networks;
}

void insert_cases(SQLite::Database& database, std::int64_t run, const std::vector<Case>& cases) {
  SQLite::Statement insert = inserting(
      database, "cases",
      {"run", "position", "key", "name", "count", "preset", "fill", "origin", "operator"});
  for (std::int64_t position = 0; const Case& one : cases) {
    SQLite::bind(insert, run, position++, one.key(), one.name, one.count, one.preset, one.fill,
                 origin_text(one.origin), json_text(operator_notes(one.problem)));
    insert.exec();
    insert.reset();
  }
}

std::vector<Case> read_cases(SQLite::Database& database, std::int64_t run) {
  const Networks networks = read_networks(
      Json::parse(database.execAndGet(fmt::format("SELECT networks FROM runs WHERE id = {}", run))
                      .getString()));
  SQLite::Statement query(database, "SELECT * FROM cases WHERE run = ? ORDER BY position");
  query.bind(1, run);
  std::vector<Case> cases;
  for (const RowReader row{query}; query.executeStep();) {
    const auto key = row.get<std::string>("key");
    try {
      cases.push_back(parse_key(key));
    } catch (const InputError&) {
      cases.push_back(case_of_absent_operator(key, row.get<Json>("operator")));
    }
    Case& one = cases.back();
    row("name", one.name);
    row("count", one.count);
    row("preset", one.preset);
    row("fill", one.fill);
    one.origin = read_origin(row.get<std::string>("origin"), networks);
  }
  return cases;
}

}  // namespace opscope::rows
