#!/bin/bash
# Unpacks Debian's own CUDA toolkit, which is 11.8 in Debian 12, into a new folder: get-old-nvcc.sh DIR
# DIR/nvcc then compiles, with g++-11. Installing the packages would bring a driver and 4 GB with them.
set -euo pipefail

target=$(realpath -m "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache sources root "$(dirname "$target")"

# The system's mirrors, but their section non-free.
for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
    if [ -f "$file" ]; then
        sed -E '/^(deb |Components:)/ s/ main( .*)?$/ non-free/' "$file" >"sources/${file##*/}"
    fi
done
private=(-qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/sources"
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
apt-get "${private[@]}" update
apt-get "${private[@]}" download nvidia-cuda-toolkit nvidia-cuda-dev

dpkg-deb --extract nvidia-cuda-toolkit_*.deb root
# With --occurrence, tar stops before the gigabytes of libraries that follow the runtime.
tar --extract --directory root --occurrence ./usr/include "./usr/lib/$(cc -print-multiarch)/libcudart_static.a" \
    < <(dpkg-deb --fsys-tarfile nvidia-cuda-dev_*.deb 2>/dev/null)

tools=usr/lib/nvidia-cuda-toolkit/bin
rm "root/$tools/nvcc.profile"
{
    sed "s|/usr/|$target/usr/|g" root/etc/nvcc.profile
    echo "PATH += $target/usr/bin:"
    echo "INCLUDES += \"-I$target/usr/include\""
} >"root/$tools/nvcc.profile"
sed "s|/usr/|$target/usr/|" root/usr/bin/nvcc >root/nvcc
chmod +x root/nvcc
mv root "$target"
