import numpy as np

from super_selfie.detection.nearness import NEARNESS_FILE
from super_selfie.geometry.head_model import MODEL_FILE

from .binding import bind
from .bust import bake_bust, lifelike
from .nearness import learn_nearness
from .sitters import openness, sitters

SITTERS = 2000

bust = bake_bust()
sky = openness(bust)
people = list(sitters(bust, sky, SITTERS))
arrays = bust.arrays | {"openness": sky} | bind(people, bust.arrays["mean_cm"], bust.arrays["twin"])
arrays = lifelike(arrays)
for name in ("shapes_cm", "expressions_cm", "openness"):
    arrays[name] = arrays[name].astype(np.float16)
np.savez_compressed(MODEL_FILE, **arrays)
np.savez_compressed(NEARNESS_FILE, **learn_nearness(people))
