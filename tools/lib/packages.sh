# shellcheck shell=bash
# The ways to get a package. Each does nothing when its work is already done.

# apt_install PACKAGE...
apt_install() {
  command -v apt-get >/dev/null || die "set-up needs apt; it is written for Debian 12 and 13"
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt: ${missing[*]}"
  # One unreachable third-party source should not stop the install.
  as_root "install Debian packages" apt-get -qq update || true
  as_root "install Debian packages" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y --no-remove --no-install-recommends install "${missing[@]}" >/dev/null
}

# is_current FOLDER RECIPE: whether FOLDER was completed from RECIPE.
is_current() { [[ -f $1/.recipe && $(<"$1/.recipe") == "$2" ]]; }

conda_program() {
  local candidate
  for candidate in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda; do
    command -v "$candidate" && return
  done
  die "Bazel and Kubernetes come from conda-forge, and none of micromamba, mamba and conda is on PATH.
Install one of them (micromamba is a single file and needs no root), then run this again."
}

# conda_install NAME SPEC...: an environment at $DRAWBRIDGE_CACHE/conda/NAME.
conda_install() {
  local folder=$DRAWBRIDGE_CACHE/conda/$1 program
  shift
  is_current "$folder" "$*" && return
  program=$(conda_program)
  say "installing from conda-forge: $*"
  rm -rf "$folder"
  "$program" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null
  echo "$*" >"$folder/.recipe"
}

debian_mirror() {
  local mirror
  # shellcheck disable=SC2016  # apt expands this, not the shell.
  mirror=${DRAWBRIDGE_DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk '$2 ~ /^(bookworm|trixie|forky|stable|testing|sid)$/ && !found++ {print $1}')}
  [[ -n $mirror ]] || die "apt knows no Debian mirror; name one in DRAWBRIDGE_DEBIAN_MIRROR"
  echo "$mirror"
}

# debian_unpack NAME SUITE [--with-libraries] PACKAGE...: unpacks packages of any Debian suite at
# $DRAWBRIDGE_CACHE/debian/NAME. Nothing is installed, so no service starts and
# no container engine on the machine is disturbed. apt checks the signatures.
# --with-libraries adds what this machine lacks of the packages' dependencies.
debian_unpack() (
  local folder=$DRAWBRIDGE_CACHE/debian/$1 suite=$2 mirror archive source
  shift 2
  is_current "$folder" "$suite $*" && return
  say "unpacking from Debian $suite: $*"
  mirror=$(debian_mirror)
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  mkdir -p lists/partial
  for source in $(printf '%s\n' "$suite" "${suite%-backports}" | uniq); do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $source main"
  done >sources.list
  local options=(-qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$scratch/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$scratch"
    -o "APT::Sandbox::User=$(id -un)")
  apt-get "${options[@]}" update
  if [[ $1 == --with-libraries ]]; then
    mkdir partial
    apt-get "${options[@]}" -o Dir::State::Status=/var/lib/dpkg/status -o "Dir::Cache::Archives=$scratch" \
      -o Debug::NoLocking=true --target-release "$suite" --download-only --reinstall --no-install-recommends -y install "${@:2}"
  else
    apt-get "${options[@]}" download "$@"
  fi
  rm -rf "$folder"
  mkdir -p "$folder"
  for archive in *.deb; do
    dpkg-deb --extract "$archive" "$folder"
    # shellcheck disable=SC2016
    dpkg-deb --show --showformat '${Package} ${Version}\n' "$archive" >>"$folder/.versions"
  done
  echo "$suite $*" >"$folder/.recipe"
)

# go_install NAME TAGS PACKAGE@VERSION...: programs that no package has, at $DRAWBRIDGE_CACHE/go/NAME/usr/bin.
go_install() {
  local folder=$DRAWBRIDGE_CACHE/go/$1
  shift
  is_current "$folder" "$*" && return
  command -v go >/dev/null || die "no package has $2, and building it needs Go 1.26"
  say "building with Go: ${*:2}"
  rm -rf "$folder"
  CGO_ENABLED=0 GOBIN=$folder/usr/bin go install -tags "$@"
  echo "$*" >"$folder/.recipe"
}

# go_install_operator NAME MODULE VERSION: its program cmd/NAME, and beside it a link "module" to its manifests.
go_install_operator() {
  go_install "$1" '' "$2/cmd/$1@$3"
  ln -sfn "$(go mod download -json "$2@$3" | jq -r .Dir)" "$DRAWBRIDGE_CACHE/go/$1/module"
}

# go_install_kubernetes VERSION: its programs, at $DRAWBRIDGE_CACHE/go/kubernetes-MINOR/bin. `go install` refuses this
# module, whose go.mod points into its own tree for the modules that are published as v0.
go_install_kubernetes() (
  local version=$1 folder=$DRAWBRIDGE_CACHE/go/kubernetes-${1%.*} flags='-s -w' package manifest
  is_current "$folder" "$version" && return
  command -v go >/dev/null || die "no package has Kubernetes $version, and building it needs Go 1.26"
  say "building with Go: Kubernetes $version, which takes about 15 minutes of one core"
  rm -rf "$folder"
  mkdir -p "$folder/bin"
  cd "$folder" || exit
  go mod init lab 2>/dev/null
  manifest=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$version")
  go mod edit -json "$manifest" | jq -r --arg v "v0.${version#*.}" '.Replace[].Old.Path | "-replace=\(.)=\(.)@\($v)"' |
    xargs go mod edit "-require=k8s.io/kubernetes@v$version"
  for package in k8s.io/{component-base,client-go/pkg}/version; do
    flags+=" -X $package.gitVersion=v$version -X $package.gitMajor=1 -X $package.gitMinor=$(cut -d. -f2 <<<"$version")"
  done
  CGO_ENABLED=0 go build -mod=mod -gcflags=all=-dwarf=false -ldflags "$flags" -o bin \
    k8s.io/kubernetes/cmd/{kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubectl}
  echo "$version" >.recipe
)
