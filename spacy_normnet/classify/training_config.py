"""Check a `spacy train` config for mistakes that would spoil a classifier silently."""

import warnings

from spacy.language import Language


def check_training_config(nlp: Language, name: str, normalized: bool) -> None:
    """Check the settings under which the component `name` is trained."""
    training = nlp.config.interpolate()["training"]
    # spaCy evaluates at each multiple of eval_frequency, but not when the steps run out.
    steps, frequency = training["max_steps"], training["eval_frequency"]
    if frequency and (rest := steps % frequency):
        warnings.warn(
            f"The last {rest} of {steps} steps cannot reach model-best. Set "
            f"training.eval_frequency, now {frequency}, to a divisor of max_steps.",
            stacklevel=1,
        )
    if not normalized:
        return
    # Without `ner`, say, training would see other slots than prediction.
    annotating = training["annotating_components"]
    for earlier in nlp.component_names[: nlp.component_names.index(name)]:
        if earlier in training["frozen_components"] and earlier not in annotating:
            raise ValueError(
                f"'{earlier}' runs before '{name}' in prediction, so it must in training. "
                "Add it to annotating_components."
            )
