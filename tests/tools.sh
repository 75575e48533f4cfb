# shellcheck shell=bash
# Finds or installs the programs that tests and benchmarks need. Sourced by tests/run and .ci/run.

# Outside the home folder, because root's servers run as nobody and must be able to read it.
tools=${WALTAX_TEST_TOOLS:-/var/tmp/waltax-tools}
if [[ -z ${WALTAX_TEST_TOOLS:-} && -e $tools && ! -O $tools ]]; then tools+=-$EUID; fi
export WALTAX_TEST_TOOLS=$tools
umask 022
mkdir -p "$tools"

missing=()

# from_conda FOLDER PACKAGE
from_conda() {
    local conda
    conda=$(type -P micromamba mamba conda | head -n 1) || true
    [[ $conda ]] || return 1
    echo "Installing $2 from conda-forge in $tools/$1" >&2
    "$conda" create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$2" >&2 ||
        { rm -rf "${tools:?}/$1" && return 1; }
}

# Only for root, or where sudo needs no password.
from_apt() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo -n)
    type -P apt-get >/dev/null && "${as_root[@]}" true 2>/dev/null || return 1
    [[ ${apt_updated:-} ]] || "${as_root[@]}" apt-get -qq update >&2
    apt_updated=yes
    # Each release of Debian has one version of PostgreSQL.
    apt-get -qq --simulate install "$1" &>/dev/null || return 1
    echo "Installing $1 with apt-get" >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$1" >&2
}

link_system_postgres() {
    local home
    for home in "/usr/lib/postgresql/$1" "/usr/pgsql-$1" {/opt/homebrew,/usr/local}"/opt/postgresql@$1"; do
        if [[ -x $home/bin/postgres ]]; then ln -sfn "$home" "$tools/postgresql-$1" && return; fi
    done
    return 1
}

# need_postgres MAJOR
need_postgres() {
    [[ -x $tools/postgresql-$1/bin/postgres ]] ||
        from_conda "postgresql-$1" "postgresql=$1" ||
        link_system_postgres "$1" ||
        { from_apt "postgresql-$1" && link_system_postgres "$1"; } ||
        missing+=("PostgreSQL $1")
}

# need PROGRAM CONDA_PACKAGE APT_PACKAGE, with - where there is no such package
need() {
    PATH+=:$tools/$1/bin
    type -P "$1" >/dev/null ||
        { [[ $2 != - ]] && from_conda "$1" "$2"; } ||
        { [[ $3 != - ]] && from_apt "$3"; } ||
        missing+=("$1")
}

need_compressors() {
    need zstd zstd zstd
    need lz4 lz4-c lz4
    need xz xz xz-utils
    need bzip2 bzip2 bzip2
    need brotli brotli brotli
}

# need_conda PROGRAM PACKAGE, for a program that the tests run from $tools/PROGRAM/bin
need_conda() {
    [[ -x $tools/$1/bin/$1 ]] || from_conda "$1" "$2" || missing+=("$1")
}

need_debian() {
    local package
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            from_apt "$package" ||
            missing+=("Debian's $package")
    done
}

report_missing() {
    ((${#missing[@]})) || return 0
    {
        echo
        sed 's/^/*** NOT RUN: /' "${WALTAX_NOT_RUN_LIST:-/dev/null}"
        printf '*** NOT INSTALLED: %s\n' "${missing[@]}"
        echo '*** This run is incomplete. Tests of several versions took only those that are installed.'
        echo '*** With micromamba on PATH, and root or sudo for apt-get, tests/run installs everything.'
    } >&2
}
