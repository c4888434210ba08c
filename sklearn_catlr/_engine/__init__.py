"""The numerical core: NumPy and SciPy, with no knowledge of estimators or files.

Weights are always float64 of shape (outputs, features + 1), intercept last. A
sigmoid has one output and a softmax one per class. Several models are trained at
once by stacking their outputs.
"""
