"""Labels a folder of pictures into Parquet, on every GPU of a Ray cluster, or else on its CPUs.

    pip install ".[ray]"
    python label_folder.py CFG WEIGHTS NAMES FOLDER OUT

Every node must see the model and the two folders at the same paths.
"""

import sys
from pathlib import Path

import ray
from darknet_turbo.ray import Detect

PICTURES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
MOST_ROWS_A_BATCH = 256

cfg, weights, names, folder, out = (Path(word).resolve() for word in sys.argv[1:])
found = (path for path in folder.rglob("*") if path.suffix.lower() in PICTURES)
# Parquet's text is UTF-8, so a file with any other name gets a row with an error.
paths = sorted(bytes(path).decode(errors="backslashreplace") for path in found)
if not paths:
    sys.exit(f"there are no pictures in {folder}")
if out.exists():
    sys.exit(f"{out} exists, and its rows would be mixed with the new ones")

ray.init()
gpus = int(ray.cluster_resources().get("GPU", 0))
cores = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
cores = [count for count in cores if count]
workers = gpus or len(cores)
# Only paths travel. Each worker reads and decodes its own pictures.
rows = [{"path": path} for path in paths]
batch = min(len(rows) // (8 * workers) + 1, MOST_ROWS_A_BATCH)
ray.data.from_items(rows, override_num_blocks=len(rows) // batch).map_batches(
    Detect,
    fn_constructor_args=(cfg, weights),
    fn_constructor_kwargs={"names": names},
    batch_size=batch,
    compute=ray.data.ActorPoolStrategy(size=workers),
    num_gpus=1 if gpus else 0,
    num_cpus=0 if gpus else max(min(cores) - 1, 1),  # one is left for writing
).write_parquet(str(out))
print(f"{len(rows)} rows are in {out}; those of unreadable pictures have an error")
