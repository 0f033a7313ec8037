# shellcheck shell=bash
# What scripts/demo, scripts/test, scripts/bench and .ci/run share: packages, finding a GPU, the build and the tests.
# Source it. It changes to the top of the tree.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# shellcheck disable=SC2034 # Used by the scripts that source this file.
{
    build_packages=(gcc g++ make cmake pkg-config libpapi-dev libunwind-dev libjansson-dev libyaml-dev zlib1g-dev
        libdw-dev libsqlite3-dev libyajl-dev liblapacke-dev libcmocka-dev libdrm-dev)
    test_packages=(python3-pytest python3-pytest-xdist python3-yaml python3-mpi4py gfortran libopenmpi-dev openmpi-bin
        libmpich-dev mpich git strace papi-tools binutils tcl sqlite3)
    # For tests that no ROCm release bears on, and that skip without.
    desktop_packages=(chromium locales python3-pandas libtrilinos-kokkos-dev)
    bench_targets=(libpmctap vgpu workload_launches workload_mpi_messages workload_mpi_ranges bench_cpu_counters)
    # The exit status for packages that cannot be had, as against tests that fail.
    unavailable=69
    rocm7_root=${PMCTAP_TEST_ROOT:-${XDG_CACHE_HOME:-$HOME/.cache}/pmctap/rocm7}
}
rocm_packages=(hipcc lld-15 llvm-15 libamdhip64-dev libhsa-runtime-dev rocm-device-libs)

say() {
    printf '== %s\n' "$*"
}

fail() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# Prints where a ROCm other than Debian's is, if there is one.
own_rocm() {
    if [[ -n ${ROCM_PATH:-} && $ROCM_PATH != /usr ]]; then
        echo "$ROCM_PATH"
    else
        compgen -G '/opt/rocm*' | head -n 1 || true
    fi
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || fail "installing needs root, and there is no sudo; have root run: $*"
        sudo "$@"
    fi
}

# Installs those of the packages that are missing.
install_debian() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian, so nothing is installed. The build needs the equivalents of: $*"
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    say "Installing the missing packages: ${missing[*]}"
    local rocm install=(apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}")
    rocm=$(own_rocm)
    as_root apt-get update -qq
    # Two ROCm installations on one machine load each other's libraries, and MPI's packages can depend on Debian's.
    if [[ -n $rocm && $("${install[@]}" --simulate) =~ Inst\ (libamdhip64|libhsa-runtime64) ]]; then
        fail "these packages would bring Debian's ROCm beside the one in $rocm; provide them some other way"
    fi
    as_root env DEBIAN_FRONTEND=noninteractive "${install[@]}" -qq -o Dpkg::Use-Pty=0 >/dev/null
}

# The same, and Debian's ROCm unless the machine has another.
install_packages() {
    local rocm
    rocm=$(own_rocm)
    if [[ -n $rocm ]]; then
        say "Using the ROCm in $rocm"
        export ROCM_PATH=$rocm
        install_debian "$@"
    else
        install_debian "$@" "${rocm_packages[@]}"
    fi
}

# Prints the architectures of the GPUs that this user can use, joined by commas, or nothing.
real_gpus() {
    { true </dev/kfd; } 2>/dev/null || return 0
    local node=0 version nodes=/sys/class/kfd/kfd/topology/nodes
    for (( ; ; node++)); do
        [[ -e $nodes/$node/properties ]] || break
        # A GPU that the batch system has given to another job cannot be read.
        version=$(awk '$1 == "gfx_target_version" { print $2 }' "$nodes/$node/properties" 2>/dev/null) || true
        ((${version:-0} == 0)) || printf 'gfx%d%x%x\n' $((version / 10000)) $((version / 100 % 100)) $((version % 100))
    done | sort -u | paste -s -d ,
}

# build FOLDER [-DOPTION=VALUE...] [TARGET...] prints the compiler's output only if the build fails.
build() {
    local folder=$1 word options=() targets=()
    for word in "${@:2}"; do
        if [[ $word == -D* ]]; then options+=("$word"); else targets+=(--target "$word"); fi
    done
    say "Building in $folder"
    mkdir -p "$folder"
    if ! { cmake -S . -B "$folder" -DBUILD_TESTING=ON "${options[@]}" &&
        cmake --build "$folder" --parallel "$(nproc)" "${targets[@]}"; } >"$folder/build.log" 2>&1; then
        grep -v '^\[' "$folder/build.log" | tail -n 60 >&2
        fail "the build failed; all of its output is in $folder/build.log"
    fi
}

unit_tests() {
    say "Unit tests"
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error |
        grep -Ev '^ +Start +[0-9]+: |\.\.\. +Passed '
}

# end_to_end_tests FOLDER [PYTEST ARGUMENTS]
end_to_end_tests() {
    local python=/usr/bin/python3
    $python -c 'import pytest' 2>/dev/null || python=python3
    say "End-to-end tests ${*:2}"
    # One more than there are cores, since many tests wait.
    PMCTAP_TEST_BUILD=$1 $python -m pytest -q --numprocesses $(($(nproc) < 8 ? $(nproc) + 1 : 8)) "${@:2}"
}
