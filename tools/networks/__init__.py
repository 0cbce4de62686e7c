"""Converts MediaPipe's models from TFLite to ONNX."""
