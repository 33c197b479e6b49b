from typer import echo

from ..pipelines import DEFAULT_PIPELINE
from . import options
from .install import install_pipeline


def setup(model: options.MaskedLM = None) -> None:
    """Install en_core_web_sm and download the masked LM."""
    echo(f"{DEFAULT_PIPELINE}: {install_pipeline()}.", err=True)

    from ..base.config import DEFAULT_MODEL
    from ..encoders.checkpoint import load_masked_lm

    name = model or DEFAULT_MODEL
    echo(f"{name}: fetching, unless it is here already ...", err=True)
    load_masked_lm(name)
    echo(f"{name}: ready.", err=True)
