# shellcheck shell=bash
# Bare Debian systems in build-systems/, for the tests beside this file. They need root.

root=$(cd "$(dirname "$0")/../.." && pwd)

# Makes a fresh system of the release $1, which has no more than apt-get, and sets `system` to it.
make_system() {
  local bare=$root/build-systems/$1
  if [ ! -d "$bare" ]; then
    mkdir -p "$root/build-systems"
    rm -rf "$bare.part"
    debootstrap --variant=minbase "$1" "$bare.part" >/dev/null
    mv "$bare.part" "$bare"
  fi
  system=$bare-$(basename "$0")
  rm -rf --one-file-system "$system"
  cp -a "$bare" "$system"
  # It reaches the packages as this machine does.
  cp -L /etc/resolv.conf "$system/etc"
  cp -r --parents /usr/local/share/ca-certificates "$system"
  chroot "$system" useradd --create-home user
}

# Runs the script $2 there as the user $1. Its mounts end with it.
inside() {
  # shellcheck disable=SC2016
  unshare --mount sh -ec '
    for folder in /proc /dev /sys /tmp/.X11-unix; do
      mkdir -p "$folder" "$1$folder"
      mount --rbind "$folder" "$1$folder"
    done
    exec chroot --userspec="$2:$2" "$1" env -i HOME="$(chroot "$1" sh -c "echo ~$2")" LANG=C.UTF-8 \
      PATH=/usr/sbin:/usr/bin:/sbin:/bin DISPLAY="${DISPLAY:-}" PIP_CERT="${PIP_CERT:-}" \
      bash -euc "set -o pipefail; cd; $3"' sh "$system" "$1" "$2"
}

install_inside() {
  inside root "apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends $* >/dev/null 2>&1"
}
