"""The linear learner: logistic regression on TF-IDF features of words and word pairs."""

from dataclasses import replace

from ...base.metrics import bootstrap, decide, difference, macro_f1
from ...io.splits import text_folds
from ...textcat.linear import INVERSE_PENALTY, LinearClassifier
from ..adaptation import correction_weight
from ..data import TrainingData
from . import Hyperparameters, Learner

# In-domain rows favour a closer fit than shifted ones do. So other hyperparameters replace
# the defaults only if they gain this much macro F1, with an interval above zero.
_LEAST_GAIN = 0.01
# A placeholder word would take over the phrase's weight, and never occur in prediction.
_STYLE = "nothing"


class LinearLearner(Learner):
    """Fits class-balanced logistic regression on each row's words, raw and masked.

    With x a row's features, m the same without the masked phrases, and s its sample
    weight, the weights W minimize

        sum(s * (CE(W x, y) + CE(W m, y)) / 2) + |W|^2 / (2 C)

    where CE is the cross-entropy. Unlabelled target rows then correct the bias, by how
    much more or less the masked phrases add to the logits there than in the source.

    candidates (tuple[Hyperparameters, ...]): What `prepare` chooses from, the default first.
    """

    factory = "linear_classifier"
    candidates: tuple[Hyperparameters, ...] = (Hyperparameters(), Hyperparameters(8.0))

    def prepare(self, data: TrainingData) -> None:
        """Choose the hyperparameters on a fifth of the raw source rows."""
        split = text_folds(data.source, 5, data.seed)[0]
        train, held_out = ([data.source[i] for i in part] for part in split)
        trial, f1s = replace(data, source=train, target=(), strategy="none"), {}
        gold, items = data.encode(held_out), [x.item for x in held_out]
        for candidate in self.candidates:
            self.hyperparameters = candidate
            probabilities = self.predict(self.fit_heads(trial), items)
            f1s[candidate] = macro_f1(gold, decide(probabilities, data.multi_label))
        default, *others = self.candidates
        gains = {default: _LEAST_GAIN}
        for other in others:
            measure = difference(f1s[other], f1s[default])
            if (gain := bootstrap(measure, [x.key for x in items])).low > 0:
                gains[other] = gain.value
        self.hyperparameters = max(gains, key=gains.__getitem__)
        self._calibrate(replace(trial, target=data.target), held_out)

    def adapts(self, data: TrainingData) -> bool:
        return data.masked_fraction() > 0

    def fit_heads(self, data: TrainingData) -> LinearClassifier:
        model = LinearClassifier(self.settings.task)
        self._fit_words(model, data)
        return model

    def _fit_words(self, model: LinearClassifier, data: TrainingData) -> None:
        """Fit a model's head on words, and take the phrases' drift out of its bias."""
        items, masked = data.items, data.masked_items(_STYLE)
        inverse_penalty = INVERSE_PENALTY * self.hyperparameters.c_multiplier
        model.fit(items, data.labels, data.gold, data.weights, masked, inverse_penalty)
        weights, bias = model.word_head.scale(self.hyperparameters.word_weight)
        if masked and (target := data.unlabelled):
            mean = model.words.mean
            in_target = mean(target) - mean(data.mask(target, _STYLE))
            drift = in_target - (mean(items) - mean(masked))
            bias = bias - correction_weight(data) * drift @ weights
        model.word_head = model.word_head._replace(weights=weights, bias=bias)
