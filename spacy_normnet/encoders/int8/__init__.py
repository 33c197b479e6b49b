"""Running a BERT-like encoder in int8 on ONNX Runtime."""
