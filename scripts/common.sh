# Shared by the scripts. It changes nothing outside the checkout, except to install missing packages.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checkout=$PWD

# The preset is WAVEFOLD_PRESET, or else "default" (CUDA if nvcc is found) where there is a GPU and "cpu" elsewhere.
if nvidia-smi -L > /dev/null 2>&1; then preset=default; else preset=cpu; fi
preset=${WAVEFOLD_PRESET:-$preset}
build=$PWD/build/$preset

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

install_packages() {
  if ! command -v apt-get > /dev/null; then
    echo "This is not Debian or Ubuntu; these are taken to be installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -Wf ' ${db:Status-Status}' "$package" 2> /dev/null) == *' installed'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2 || echo "Going on with the package lists as they are" >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
  install_packages g++ cmake ninja-build libtiff-dev libpugixml-dev libcli11-dev nlohmann-json3-dev libstb-dev \
    libfmt-dev libgdal-dev zlib1g-dev gemmi-dev tao-pegtl-dev "$@"
  if [[ -z ${CXX:-} ]] && (($(g++ -dumpversion | cut -d. -f1) < 12)); then
    install_packages g++-12
    export CXX=g++-12 CUDAHOSTCXX=g++-12
  fi
}

# Takes pip's arguments. Options for a new environment go in venv_options.
use_environment() {
  local folder=$1
  shift
  [[ -x $folder/bin/pip ]] || python3 -m venv ${venv_options:-} "$folder"
  export PATH=$PWD/$folder/bin:$PATH
  python3 -m pip install --quiet --no-cache-dir --disable-pip-version-check "$@"
}

# Makes an environment of conda-forge's packages in a folder, unless it has them.
use_conda() {
  local folder
  folder=$(realpath -m "$1")
  [[ $(cat "$folder/asked-for" 2> /dev/null) != "${*:2}" ]] || return 0
  command -v micromamba > /dev/null || { echo "micromamba must be on the PATH, to install ${*:2}" >&2 && exit 1; }
  CONDA_PKGS_DIRS=$checkout/build/micromamba/pkgs micromamba create --yes --quiet --prefix "$folder" \
    --root-prefix "$checkout/build/micromamba" --override-channels --channel conda-forge "${@:2}"
  echo "${*:2}" > "$folder/asked-for"
}

# Takes more arguments for CMake's configuration.
configure() {
  cmake --preset "$preset" "$@" >&2
  export PATH=$build/bin:$PATH PYTHONPATH=$build/python
}
