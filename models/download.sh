#!/bin/sh
# Downloads pjreddie's official weights: download.sh MODEL FILE
# Their length is checked against the cfg when they are opened; YOLOv3's has a published SHA-1 too.
set -eu

model=$1 target=$2
case $model in
yolov2 | yolov2-tiny | yolov3 | yolov3-tiny | yolov3-spp) ;;
*)
    echo "MODEL is shapes-v2, shapes-v3, yolov2, yolov2-tiny, yolov3, yolov3-tiny or yolov3-spp." >&2
    exit 1
    ;;
esac
if ! command -v curl >/dev/null; then
    echo "Downloading $model needs the package curl. Or put $model.weights at $target." >&2
    exit 1
fi

url=${WEIGHTS_URL:-https://pjreddie.com/media/files}/$model.weights
mkdir -p "$(dirname "$target")"
trap 'rm -f "$target.partial"' EXIT
echo "downloading $url"
if ! curl --fail --location --progress-bar --output "$target.partial" "$url"; then
    echo "The download failed. Get $model.weights another way and put it at $target." >&2
    exit 1
fi
if [ "$model" = yolov3 ] &&
    [ "$(sha1sum <"$target.partial")" != "520878f12e97cf820529daea502acca380f1cb8e  -" ]; then
    echo "$url does not have the published SHA-1." >&2
    exit 1
fi
mv "$target.partial" "$target"
