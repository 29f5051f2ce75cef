"""The peer for `sylvametry map`: an 18:10:1 scikit-learn network, mapped strip by strip with rasterio.

python peer_map.py FOLDER OUT.tif. Slope and aspect are read ready-made, and the map is not compressed.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

warnings.simplefilter("ignore")
folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
model = make_pipeline(MinMaxScaler(), MLPRegressor(hidden_layer_sizes=(10,), activation="tanh", max_iter=5))
model.fit(rng.random((90, 18), np.float32), rng.random(90, np.float32))
bands = [rasterio.open(path) for path in sorted(folder.glob("scene/*_B?.TIF"))]
terrain = [rasterio.open(folder / f"{name}.tif") for name in ("slope", "aspect", "dem")]
quality = rasterio.open(next(folder.glob("scene/*QA_PIXEL.TIF")))
profile = {**quality.meta, "dtype": "float32", "nodata": -9999}
with rasterio.open(sys.argv[2], "w", **profile) as out:
    for top in range(0, out.height, 256):
        window = Window(0, top, out.width, min(256, out.height - top))
        clear = quality.read(1, window=window) & 0b111111 == 0
        b2, b3, b4, b5, b6, b7 = (
            band.read(1, window=window)[clear].astype("float32") * 2.75e-5 - 0.2 for band in bands
        )
        ratios = [b5 * b4 / b7, b5 / b3, b7 / b4, (b5 + b6 - b3) / (b5 + b6 + b3), (b5 + b6 + b4) / (b2 + b3 + b7)]
        ratios += [(b2 - b7) / b5, (b5 - b4) / (b5 + b4), b5 / b4, b5 - b4]
        ground = [layer.read(1, window=window)[clear].astype("float32") for layer in terrain]
        volume = np.full(clear.shape, -9999, "float32")
        volume[clear] = model.predict(np.column_stack([b2, b3, b4, b5, b6, b7, *ratios, *ground]))
        out.write(volume, 1, window=window)
