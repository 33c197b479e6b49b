"""The `lexnorm` component, which gives noisy words their standard forms."""

# Of a saved model, and with it of the features that its rankers read.
FORMAT_VERSION = 2
