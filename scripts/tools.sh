# shellcheck shell=bash
# Sourced by the other scripts. Each `need_` function installs what is missing, and puts it on PATH.
# System packages come from apt. All else goes into one folder of the user's cache, which is safe to delete.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/ndlab/tools
# Links to the tools in use. The whole of bin/ is not put first, since it may hold a Rust that is not wanted.
mkdir -p "$tools/selected"
export PATH=$tools/selected:$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2; }

fail() {
    echo "error: $*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

at_least() { printf '%s\n' "$1" "$2" | sort --check=quiet --version-sort; }

from_apt() {
    step "Installing $* with apt"
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if ! { "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"; }; then
        fail "could not install $*; install that as root, and run this again"
    fi
}

need_micromamba() {
    has micromamba && return
    has curl || from_apt curl ca-certificates
    step "Downloading micromamba"
    local platform=linux-64
    [[ $(uname -m) == x86_64 ]] || platform=linux-$(uname -m)
    curl --fail --location --silent --show-error --connect-timeout 20 --output "$tools/micromamba" \
        "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform" ||
        fail "could not download micromamba; put it on PATH, and run this again"
    chmod +x "$tools/micromamba"
    mv "$tools/micromamba" "$tools/selected/"
}

# Takes NAME=VERSION.
from_conda_forge() {
    local package missing=()
    for package; do
        compgen -G "$tools/conda-meta/${package/=/-}[-.]*.json" >/dev/null || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    need_micromamba
    step "Installing ${missing[*]} from conda-forge"
    # These make the folder an environment. `micromamba create` would refuse a folder that is in use.
    mkdir -p "$tools/conda-meta"
    touch "$tools/conda-meta/history"
    micromamba install --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "${missing[@]}"
}

select_tools() {
    local name
    for name; do ln -sf "../bin/$name" "$tools/selected/$name"; done
}

# Any release from the workspace's rust-version on will do.
has_rust() {
    has cargo && cargo clippy --version &>/dev/null && cargo fmt --version &>/dev/null &&
        at_least "$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)" "$(rustc --version | cut -d' ' -f2)" &&
        [[ -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]]
}

need_rust() {
    has cc || from_apt build-essential
    has_rust && return
    # Once conda-forge's Rust is in use, stay with it: another compiler would build everything again.
    if has rustup && [[ ! -x $tools/bin/cargo ]]; then
        step "Adding the wasm target with rustup"
        # Where rustup cannot reach its server, it may hang.
        timeout 120 rustup target add wasm32-unknown-unknown && timeout 120 rustup component add clippy rustfmt &&
            has_rust && return
    fi
    from_conda_forge rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
    export PATH=$tools/bin:$PATH
}

need_page_tools() {
    from_conda_forge trunk=0.21.14 binaryen=121
    # The tool and the library must be the same release.
    local version
    version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/version = "\(.*\)"/\1/p}' Cargo.lock)
    if [[ $("$tools/bin/wasm-bindgen" --version 2>/dev/null) != "wasm-bindgen $version" ]]; then
        step "Building wasm-bindgen $version"
        env -u CARGO_TARGET_DIR cargo install --locked --debug --force --root "$tools" \
            --bin wasm-bindgen "wasm-bindgen-cli@$version"
    fi
    select_tools trunk wasm-opt wasm-bindgen
}

# A Vulkan driver that runs on the CPU. Debian's own is too old to have matrix units.
need_lavapipe() {
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libvulkan.so.1* ]] || from_apt libvulkan1
    from_conda_forge mesa-lavapipe=26.2.3
    VK_DRIVER_FILES=$tools/share/vulkan/icd.d/lvp_icd.$(uname -m).json
    export VK_DRIVER_FILES
}

# The tests start a cluster of one node from these.
need_slurm() {
    PATH+=:/usr/sbin
    { has slurmctld && has slurmd && has sbatch && has munged; } || from_apt slurmctld slurmd slurm-client munge
}

need_linters() {
    has shellcheck || from_apt shellcheck
    from_conda_forge ruff=0.16.9 mypy=2.3.0 actionlint=1.7
    select_tools ruff mypy actionlint
}

# In an environment of its own, on the Python that mypy brings.
need_pytest() {
    local list=tests/python/requirements.txt
    if ! cmp --quiet "$list" "$tools/python/requirements.txt"; then
        step "Installing the Python tests' packages"
        "$tools/bin/python3" -m venv "$tools/python"
        "$tools/python/bin/pip" install --quiet --requirement "$list"
        cp "$list" "$tools/python"
    fi
    ln -sf ../python/bin/pytest "$tools/selected/pytest"
}

need_browser_tools() {
    [[ -n ${CHROMIUM:-} ]] || has chromium || has chromium-browser || has google-chrome || from_apt chromium
    if ! { has npm && at_least v20.19 "$(node --version)"; }; then
        from_conda_forge nodejs=22
        select_tools node npm npx
    fi
    if [[ ! tests/browser/node_modules/.package-lock.json -nt tests/browser/package-lock.json ]]; then
        step "Installing the browser tests' packages"
        npm ci --prefix tests/browser --prefer-offline --ignore-scripts --no-audit --no-fund
    fi
}
