"""The spaCy side: factories, Thinc models and extensions.

spaCy imports these modules whenever any pipeline is created, so none of them
imports transformers or an optional package before it is needed.
"""
