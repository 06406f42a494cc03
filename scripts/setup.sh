# shellcheck shell=bash
# Sourced by the other scripts. Moves to the repository's root, and provides the tools that a machine lacks.
# Tools on PATH are used as they are; the rest come from conda-forge or apt into .tools/, and nothing else is touched.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
root=$PWD
tools=$root/.tools

fail() {
  echo "error: $*" >&2
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# from_conda_forge NAME SPEC...: installs the packages into .tools/NAME, unless an earlier run did.
from_conda_forge() {
  local prefix=$tools/$1 installer
  shift
  [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$*" ]] && return
  for installer in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    have "$installer" || continue
    echo "Installing $* from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 ||
      fail "$installer could not install $*. Install it yourself, put it on PATH, and run this again."
    echo "$*" >"$prefix/.installed"
    return
  done
  fail "this needs $*. Put it on PATH, or install micromamba, mamba or conda, and this script will fetch it."
}

# need PROGRAM [PACKAGE]
need() {
  have "$1" && return
  from_conda_forge "$1" "${2:-$1}"
  export PATH=$PATH:$tools/$1/bin
}

# want_control_plane: the programs of client/go/e2e. Where they cannot be had, those tests are skipped, but not in CI.
want_control_plane() {
  local program packages=(etcd 'kubernetes-server=1.34' 'kubernetes-client=1.34' kubernetes-helm) missing=
  for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl helm; do
    have "$program" || missing+=" $program"
  done
  [[ -n $missing ]] || return 0
  if (from_conda_forge control-plane "${packages[@]}"); then
    export PATH=$PATH:$tools/control-plane/bin
  elif [[ ${CI:-} == true ]]; then
    fail "CI must run the tests on a real control plane, and cannot get:$missing"
  else
    echo "warning: the tests on a real control plane are SKIPPED, since this machine cannot get:$missing" >&2
  fi
}

# unpack_promtool: from the system's apt archive, with no need for root. conda-forge's prometheus comes without it.
unpack_promtool() (
  have apt-get || return
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" && mkdir -p lists/partial cache "$tools/promtool/bin" || return
  echo "Unpacking promtool from apt into $tools/promtool" >&2
  apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update >&2
  # Newer releases have it as a package of its own.
  "${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus >&2 || return
  dpkg --extract ./*.deb files && mv files/usr/bin/promtool "$tools/promtool/bin/"
)

# want_promtool: where it cannot be had, the checks of metrics and alert rules are skipped, but not in CI.
want_promtool() {
  export PATH=$PATH:$tools/promtool/bin
  have promtool || unpack_promtool && return
  [[ ${CI:-} != true ]] || fail "CI must check the metrics and the alert rules, and cannot get promtool."
  echo "warning: the checks of metrics and alert rules are SKIPPED. Put Prometheus' promtool on PATH to run them." >&2
}

# rust_will_do VERSION [COMPONENT...]
rust_will_do() {
  local wanted=$1 found component
  shift
  cargo --version >/dev/null 2>&1 && found=$(rustc --version 2>/dev/null | cut -d' ' -f2) || return
  [[ $(printf '%s\n' "$wanted" "$found" | sort -t. -k1,1n -k2,2n | head -n1) == "$wanted" ]] || return
  for component; do
    cargo "$component" --version >/dev/null 2>&1 || return
  done
}

# need_rust [COMPONENT...]: a Rust as new as Cargo.toml asks for, with components such as clippy and fmt.
need_rust() {
  # Unless its own folder is on PATH, cargo looks there first, and would pair a fetched Rust with another one's clippy.
  export PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  local wanted
  wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  if ! rust_will_do "$wanted" "$@"; then
    from_conda_forge rust "rust>=$wanted"
    export PATH=$tools/rust/bin:$PATH
  fi
  # Rust links with a C compiler. On Linux, conda-forge's rust brings one under a longer name.
  if ! have cc; then
    from_conda_forge rust "rust>=$wanted"
    local compiler
    for compiler in "$tools"/rust/bin/*-conda-linux-gnu-cc; do
      [[ -x $compiler ]] || fail "this needs a C compiler (cc) to link with. Install one, and run this again."
      mkdir -p "$tools/linker"
      ln -sf "$compiler" "$tools/linker/cc"
    done
    export PATH=$PATH:$tools/linker
  fi
}

# need_go: a Go as new as client/go/go.mod asks for. Nothing here needs cgo, so no C compiler is looked for.
need_go() {
  local wanted found
  wanted=$(sed -n 's/^go \([0-9]*\.[0-9]*\).*/\1/p' client/go/go.mod)
  found=$(go env GOVERSION 2>/dev/null) || found=go0
  [[ $(printf '%s\n' "$wanted" "${found#go}" | sort -t. -k1,1n -k2,2n | head -n1) == "$wanted" ]] && return
  from_conda_forge go "go-nocgo>=$wanted"
  unset GOROOT
  export PATH=$tools/go/bin:$PATH CGO_ENABLED=0
}

# need_python: makes .tools/python, a virtual environment with the Python controller's requirements, ruff and mypy.
need_python() {
  local venv=$tools/python python=python3 wanted
  wanted=$(cat client/python/requirements*.txt)
  [[ -f $venv/.installed && $(<"$venv/.installed") == "$wanted" ]] && return
  if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    from_conda_forge cpython "python>=3.11"
    python=$tools/cpython/bin/python3
  fi
  echo "Installing the Python requirements into $venv" >&2
  "$python" -m venv "$venv" || fail "$python could not make a virtual environment in $venv."
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r client/python/requirements-dev.txt >&2 ||
    fail "pip could not install client/python/requirements-dev.txt."
  echo "$wanted" >"$venv/.installed"
}

# from_go_module PROGRAM MODULE@VERSION PACKAGE [COMMAND...]: builds it into .tools/gitops/bin, after the command has run
# in a copy of the module. `go install` refuses a module that replaces others.
from_go_module() (
  program=$tools/gitops/bin/$1 module=$2 package=$3
  shift 3
  [[ ! -x $program ]] || return 0
  echo "Building $module into $program" >&2
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" && go mod download "$module" && cp -R "$(go env GOMODCACHE)/$module" source && chmod -R u+w source && cd source && "$@" &&
    CGO_ENABLED=0 go build -mod=mod -gcflags='all=-N -l' -ldflags='-s -w' -o "$program" "$package"
)

# need_gitops: Argo CD and Flux's kustomize-controller, for the tests of their guides.
need_gitops() {
  need_go
  need redis-server
  # Its metrics have no flag for their address, and tests listen on loopback only.
  from_go_module argocd github.com/argoproj/argo-cd/v3@v3.2.0 ./cmd sed -i.bak 's/"0\.0\.0\.0:%d"/"127.0.0.1:%d"/' controller/appcontroller.go
  from_go_module kustomize-controller github.com/fluxcd/kustomize-controller@v1.7.3 . go mod edit -dropreplace github.com/fluxcd/kustomize-controller/api
  export PATH=$tools/gitops/bin:$PATH
}
