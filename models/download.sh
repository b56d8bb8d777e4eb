#!/bin/sh
# Downloads official weights: download.sh MODEL FILE
# For yolov4-tiny, the cfg goes beside FILE too. Each file is checked against its checksum where one
# is published; the length of any weights is checked against the cfg when they are opened.
# WEIGHTS_URL and CFG_URL name other folders to get them from.
set -eu

model=$1 target=$2
pjreddie=https://pjreddie.com/media/files
alexeyab=https://github.com/AlexeyAB/darknet/releases/download/yolov4
alexeyab_cfgs=https://raw.githubusercontent.com/AlexeyAB/darknet/59596d7880f6504768df41d6daa586f5cb2b932f/cfg

# get URL FILE [1|256 SHA]
get() {
    mkdir -p "$(dirname "$2")"
    partial=$2.partial
    trap 'rm -f "$partial"' EXIT
    echo "downloading $1"
    if ! curl --fail --location --progress-bar --output "$partial" "$1"; then
        echo "The download failed. Get ${1##*/} another way and put it at $2." >&2
        exit 1
    fi
    if [ $# -gt 2 ] && [ "$("sha$3sum" <"$partial")" != "$4  -" ]; then
        echo "$1 does not have the expected SHA-$3." >&2
        exit 1
    fi
    mv "$partial" "$2"
}

if ! command -v curl >/dev/null; then
    echo "Downloading $model needs the package curl. Or put $model.weights at $target." >&2
    exit 1
fi
case $model in
yolov2 | yolov2-tiny | yolov3-tiny | yolov3-spp)
    get "${WEIGHTS_URL:-$pjreddie}/$model.weights" "$target"
    ;;
yolov3)
    get "${WEIGHTS_URL:-$pjreddie}/$model.weights" "$target" 1 520878f12e97cf820529daea502acca380f1cb8e
    ;;
yolov4-tiny)
    # A cfg that is already there may have been edited.
    cfg=${target%.weights}.cfg
    [ -e "$cfg" ] || get "${CFG_URL:-$alexeyab_cfgs}/$model.cfg" "$cfg" \
        256 f858e3724962eedf3ac44e3b6cb3f0c3d9ed067c306bb831f539c578b924c90e
    get "${WEIGHTS_URL:-$alexeyab}/$model.weights" "$target" \
        256 cf9fbfd0f6d4869b35762f56100f50ed05268084078805f0e7989efe5bb8ca87
    ;;
*)
    echo "MODEL is shapes-v2, shapes-v3, yolov2, yolov2-tiny, yolov3, yolov3-tiny, yolov3-spp or yolov4-tiny." >&2
    exit 1
    ;;
esac
