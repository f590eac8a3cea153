# shellcheck shell=bash
# Debian 13 roots, for scripts/test_platforms.sh, which sets $work.

scripts/packages.sh platforms

# The host's Debian mirror. On another distribution there is none, and mmdebstrap uses its default.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands this.
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# make_root NAME MMDEBSTRAP_OPTION...: makes $work/NAME, unless it was made with these options before.
make_root() {
    local root=${work:?}/$1 options=${*:2} mirror
    if [[ -f $root.options && $(<"$root.options") == "$options" ]]; then
        return
    fi
    echo "Making a Debian 13 root in $root"
    rm -rf --one-file-system "$root" "$root".*
    mirror=$(debian_mirror)
    mmdebstrap --quiet --mode=root --skip=check/qemu --dpkgopt=force-unsafe-io "${@:2}" \
        trixie "$root" ${mirror:+"$mirror"}
    echo "$options" >"$root.options"
}

# Copies the working tree to DIR. Files that have not changed keep their times, so builds are incremental.
copy_sources() {
    mkdir -p "$1"
    rsync --recursive --links --perms --checksum --delete --exclude=/.git --exclude=/build \
        --filter=':- .gitignore' ./ "$1"
}

# in_root NAME COMMAND...: runs a command in /stackprinter of that root, and ends all that it leaves running.
# The folder $sysroot, if that is set, appears there as /sysroot.
in_root() {
    local root=$work/$1
    # The root reaches package servers as the host does.
    cp --remove-destination /etc/resolv.conf /etc/hosts "$root/etc"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-certificates.crt"
    local environment=(PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8
        NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt)
    mapfile -t -O "${#environment[@]}" environment < <(env | grep -i '^\(https\?\|no\)_proxy=')
    # shellcheck disable=SC2016 # The inner shell expands these.
    unshare --mount --pid --fork --kill-child bash -ec '
        mount --rbind "$0" "$0"
        mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        mount -t proc proc "$0/proc"
        [[ -z ${sysroot:-} ]] || mount --mkdir --bind "$sysroot" "$0/sysroot"
        chroot "$0" env --chdir=/stackprinter --ignore-environment "$@"
        exit  # This shell stays as process 1, to reap orphans.' "$root" "${environment[@]}" "${@:2}"
}
