"""Estimates of the inverse Hessian, which scale the automatic steps."""
