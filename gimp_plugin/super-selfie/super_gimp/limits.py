"""The library's limits, which GIMP needs before any server runs. A test keeps the two equal."""

DISTANCE_RANGE_CM = (15.0, 1000.0)
FROM_RANGE_CM = (6.0, 1000.0)
PORTRAIT_DISTANCE_CM = 150.0
MAX_YAW_DEG = 35.0
MAX_YAW_WITH_REFERENCES_DEG = 45.0
MAX_PITCH_DEG = 25.0
MAX_ROLL_DEG = 45.0
MAX_PIXELS = 250_000_000
MAX_SIDE_PX = 32_000
