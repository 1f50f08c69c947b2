#pragma once

#include <string>
#include <vector>

namespace opscope::nvidia {

struct Card {
  std::string name;
  int capability = 0;  ///< 75 for compute capability 7.5.
  std::string uuid;    ///< As nvidia-smi writes it, without GPU- or MIG-. An instance has its own.
};

/// What NVIDIA's driver says of itself. Asking needs no other part of CUDA.
struct Driver {
  int cuda_version = 0;  ///< The newest that it supports, such as 12080. 0 if there is no driver.
  bool is_stub = false;  ///< The toolkit's stub was found in a driver's place.
  std::vector<Card> cards;  ///< In CUDA's order.
  std::string error;        ///< Why it shows no card.
};

Driver ask_driver();

/// 12 or 13: the newest CUDA that both opscope and the driver know, and 12 for an older driver.
int cuda_major_for(const Driver& driver);

/// Whether the PCI bus has a graphics or compute card of NVIDIA's, with or without a driver.
bool has_card_on_bus(const std::string& pci_folder = "/sys/bus/pci/devices");

}  // namespace opscope::nvidia
