#!/bin/sh
# Unpacks one of the distribution's packages into a new folder: get-package.sh source|binary NAME DIR
# Needs no root: apt gets private list and state folders, and the mirrors that the system uses.
set -eu

kind=$1 name=$2 target=$3
work=$(mktemp -d)
finish() {
    rm -rf "$work"
    if [ -d "$target" ]; then
        return
    elif [ "$kind" = source ]; then
        echo "Could not get the source package $name, which needs Debian's or Ubuntu's apt-get, the"
        echo "package dpkg-dev and a network. Or build a darknet with plugin/turbo.mk, and name it: DARKNET=DIR"
    else
        echo "Could not get $name. Install the libraries that the command needs:"
        echo "    apt install libstb-dev libjansson-dev libexif-dev libwebp-dev libtiff-dev libxxhash-dev"
        echo "    dnf install stb-devel jansson-devel libexif-devel libwebp-devel libtiff-devel xxhash-devel"
        echo "    pacman -S stb jansson libexif libwebp libtiff xxhash"
        echo "The C library alone needs none of them: make library"
    fi
}
trap 'finish >&2' EXIT

echo "getting the $kind package $name"
mkdir -p "$work/lists/partial" "$work/cache" "$work/sources" "$(dirname "$target")"
type=deb
[ "$kind" = binary ] || type=deb-src
# shellcheck source=/dev/null
vendor=$(. /etc/os-release && echo "$ID")
for file in /etc/apt/sources.list /etc/apt/sources.list.d/"$vendor".sources; do
    if [ -f "$file" ]; then
        sed -E "s/^deb /$type /; s/^Types:.*/Types: $type/" "$file" >"$work/sources/${file##*/}"
    fi
done

private_apt() {
    (cd "$work" && apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/sources" \
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" \
        -o APT::Sandbox::User="$(id -un)" "$@" >/dev/null)
}
private_apt update
if [ "$kind" = source ]; then
    private_apt source "$name"
else
    # With whatever it depends on and the system lacks.
    mkdir -p "$work/cache/archives/partial"
    private_apt install --reinstall --download-only --no-install-recommends -o Debug::NoLocking=1 "$name"
    for package in "$work"/cache/archives/*.deb; do
        dpkg-deb --extract "$package" "$work/$name-unpacked"
    done
fi
mv "$work/$name"-*/ "$target"
