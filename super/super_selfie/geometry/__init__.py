"""Cameras, meshes, the rasteriser, the morphable head, and the 3D motion of an edit."""
