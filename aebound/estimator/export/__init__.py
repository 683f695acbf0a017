"""A fitted model as an ONNX file. The model's own formulas are traced, so none is written twice."""
