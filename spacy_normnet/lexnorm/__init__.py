"""The `lexnorm` component, which gives noisy words their standard forms."""
