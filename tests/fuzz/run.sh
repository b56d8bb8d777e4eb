#!/bin/sh
# Fuzzes each reader with libFuzzer, from a fixed seed: tests/fuzz/run.sh SECONDS [READER...]
# Needs clang and its runtime. What it finds is left in build/fuzz.
set -eu
cd "$(dirname "$0")/../.."
seconds=$1
shift
[ $# -gt 0 ] || set -- cfg weights list y4m tuning annotations job calibration
make -s BUILD=build/fuzz NVCC= CC=clang SANITIZE=fuzzer-no-link,address,undefined build/fuzz/fuzz >/dev/null

export DARKNET_TURBO_TUNING=off
for reader; do
    seeds=build/fuzz/$reader
    mkdir -p "$seeds"
    case $reader in
    cfg)
        cp tests/fuzz/small.cfg "$seeds/yolo"
        sed 's/^\[yolo/[region/; s/^num=2/num=1\nsoftmax=1/' tests/fuzz/small.cfg >"$seeds/region"
        sed 's/^\[yolo/[Gaussian_yolo/; s/^filters=7/filters=11/' tests/fuzz/small.cfg >"$seeds/gaussian"
        sed 's/^\[dropout]/[conv]\nfilters=64\n[conv]\nfilters=64\nshare_index=-1/' tests/fuzz/small.cfg >"$seeds/shared"
        ;;
    weights) head -c $((16 + 4 * 90)) /dev/zero >"$seeds/zeros" ;;
    list) printf '\357\273\277images/a #1.jpg # note\r\n\n1 0.5 0.5 0.1 0.2' >"$seeds/lines" ;;
    tuning) printf 'darknet-turbo tuning 1\nfor a card\na = mma 1\nb = direct\nend 90d18ad772ae8005\n' >"$seeds/choices" ;;
    calibration) sed '1d;$d' tests/released/version-1.int8 >"$seeds/scales" ;;
    job) cp tests/released/version-1.job "$seeds" ;;
    annotations)
        echo '{"images": [{"id": 1, "file_name": "a.jpg", "width": 40}], "categories": [{"id": 1, "name": "dog"},
            {"id": 2}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}]}' >"$seeds/coco"
        ;;
    y4m)
        for sampling in 420jpeg 422 444 mono; do
            printf 'YUV4MPEG2 W3 H3 F1:1 C%s XCOLORRANGE=FULL\nFRAME\n%027d' "$sampling" 0 >"$seeds/$sampling"
        done
        ;;
    esac
    log=build/fuzz/$reader.log
    DNT_FUZZ=$reader build/fuzz/fuzz -seed=1 -max_total_time="$seconds" -timeout=20 -rss_limit_mb=4096 \
        -artifact_prefix=build/fuzz/ "$seeds" >"$log" 2>&1 || { tail -n 40 "$log" && false; }
    echo "$reader: $(tail -n 1 "$log")"
done
