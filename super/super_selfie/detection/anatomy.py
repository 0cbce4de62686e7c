"""Names for MediaPipe's face landmarks. Left and right are the picture's."""

LEFT_EYE, RIGHT_EYE = [33, 133], [263, 362]  # the outer corner, then the inner
OUTER_CORNERS = [LEFT_EYE[0], RIGHT_EYE[0]]
IRISES = [468, 473]
NOSE_TIP, BRIDGE, NASION, GLABELLA = 1, 6, 168, 8
MOUTH, LOWER_LIP, CHIN = 13, 17, 152
CHEEKS, JAW_ANGLES = [234, 454], [172, 397]  # on the outline

# Points round a part.
NOSE = [6, 129, 358, 2, 4, 98, 327]
LEFT_EYE_AND_BROW = [70, 63, 105, 66, 107, 55, 133, 145, 163, 33, 46]
LIPS = [61, 92, 167, 393, 322, 291, 321, 314, 17, 84, 91]
OPENINGS = (
    [33, 246, 160, 158, 157, 133, 154, 145, 163],
    [263, 466, 387, 385, 384, 362, 381, 374, 390],
    [61, 40, 37, 267, 270, 291, 321, 314, 84, 91],
)
LOWER_FACE = [123, 50, 5, 280, 352, 416, 430, 199, 210, 192]  # clear of the outline and of glasses
CHIN_PAD = [136, 150, 149, 176, 148, 152, 377, 400, 378, 379, 365, 430, 418, 200, 194, 210]

# Points along a line.
LEFT_UPPER_LID = [33, 246, 161, 160, 159, 158, 157, 173, 133]
LEFT_LOWER_LID = [33, 7, 163, 144, 145, 153, 154, 155, 133]
JAW = [132, 58, 172, 136, 152, 365, 397, 288, 361]

# Cheeks, nose and lower forehead: seldom under a beard or a fringe.
BARE_SKIN = [50, 280, 101, 330, 117, 346, 118, 347, 205, 425, 36, 266, 5, 195, 197, 9, 151, 123, 352]
