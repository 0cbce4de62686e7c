"""PSNR, SSIM, LPIPS and identity between aligned crops of a head."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from skimage.metrics import structural_similarity

from super_selfie import Photo, SelfieError
from super_selfie.core.photo import Array, resize
from super_selfie.matting.separation import separate

from .pairs_geometry import Shot, crop, in_crop

METRICS = ("PSNR, dB", "SSIM", "LPIPS", "identity")


def psnr_db(picture: Array, truth: Array, where: Array) -> float:
    return float(10 * np.log10(255**2 / max(np.mean((picture[where] - truth[where].astype(float)) ** 2), 1e-6)))


def ssim(picture: Array, truth: Array, where: Array) -> float:
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False, "full": True}
    return float(structural_similarity(picture, truth, **options)[1][where].mean())


class Identity:
    """The cosine between dlib's descriptions of two faces."""

    def __init__(self) -> None:
        import dlib

        # Not imported: the package needs pkg_resources, which is gone.
        spec = find_spec("face_recognition_models")
        assert spec and spec.origin
        models = Path(spec.origin).with_name("models")
        self._rectangle = dlib.rectangle
        self._points = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self._network = dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat"))

    def describe(self, rgb: Array, landmarks_px: Array) -> Array:
        """A unit vector."""
        centre, reach = landmarks_px.mean(0), np.ptp(landmarks_px, axis=0).max() / 2
        box = self._rectangle(*(int(edge) for edge in (*(centre - reach), *(centre + reach))))
        vector = np.array(self._network.compute_face_descriptor(rgb, self._points(rgb, box)))
        return np.asarray(vector / np.linalg.norm(vector))


class Scorer:
    def __init__(self) -> None:
        if not all(map(find_spec, ("dlib", "face_recognition_models", "torch"))):
            raise SelfieError('LPIPS and identity need more packages; add them with `pip install ".[benchmark]"`.')
        from super_selfie.engines.eg3d.networks.lpips import Lpips

        self._lpips, self._identity = Lpips(), Identity()

    def compare(self, shots: list[Shot], truth: Shot) -> tuple[list[Array], Array]:
        """Each shot's crop and then the truth's, and the (shot, metric) scores."""
        target_px = in_crop(truth.landmarks_px)
        crops = [crop(shot.rgb, shot.landmarks_px, target_px) for shot in (*shots, truth)]
        # Two photos' backgrounds differ whatever the edit, so only the truth's person counts, where every frame has it.
        matte = separate(Photo(truth.rgb), (truth.face,), 0).matte
        where = crop(resize(matte, *truth.rgb.shape[1::-1]), truth.landmarks_px, target_px) > 0.5
        for shot in shots:
            where &= crop(np.ones(shot.rgb.shape[:2], np.float32), shot.landmarks_px, target_px) > 0.999
        on_grey = [np.where(where[..., None], picture, np.uint8(128)) for picture in crops]
        faces = [self._identity.describe(picture, target_px) for picture in crops]
        return crops, np.array(
            [
                [
                    psnr_db(picture, on_grey[-1], where),
                    ssim(picture, on_grey[-1], where),
                    self._lpips.between(picture, on_grey[-1]),
                    face @ faces[-1],
                ]
                for picture, face in zip(on_grey[:-1], faces[:-1], strict=True)
            ]
        )
