from typer import echo

from ..jobs.install import install_pipeline
from ..jobs.pipelines import DEFAULT_PIPELINE
from . import options


def setup(model: options.MaskedLM = None) -> None:
    """Install en_core_web_sm and download the masked LM."""
    echo(f"{DEFAULT_PIPELINE}: {install_pipeline()}.", err=True)

    from ..mlm.checkpoint import load_masked_lm
    from ..pipeline.architectures import DEFAULT_MODEL

    name = model or DEFAULT_MODEL
    echo(f"{name}: fetching, unless it is here already ...", err=True)
    load_masked_lm(name)
    echo(f"{name}: ready.", err=True)
