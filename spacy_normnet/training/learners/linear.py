"""The linear learner: TF-IDF and logistic regression."""

from dataclasses import replace

from ...classify.models.linear import INVERSE_PENALTY, LinearClassifier
from ...data.splits import text_folds
from ...stats.measures import bootstrap, decide, difference, macro_f1
from ..lesson import Lesson
from .adaptation import drift_share
from .base import Learner

# A weaker penalty leans more on rare features, so it must surely win, by this much F1.
_WEAKER, _WORTH_WEAKER = 8.0, 0.01
# A stand-in word would take the phrase's weight, and never come in prediction.
_STYLE = "nothing"


class LinearLearner(Learner):
    """Each row counts half as it is, and half without its phrases."""

    factory = "linear_classifier"
    # How many times weaker than by default the penalty is.
    _slack = 1.0

    def prepare(self, lesson: Lesson) -> None:
        """Choose the penalty on raw text. All ways of hiding then use it."""
        split = text_folds(lesson.old, 5, lesson.seed)[0]
        train, held_out = ([lesson.old[i] for i in part] for part in split)
        trial, f1s = replace(lesson, old=train, new=(), way="none"), []
        gold, items = lesson.encode(held_out), [x.item for x in held_out]
        for slack in (_WEAKER, 1.0):
            self._slack = slack
            chances = self.predict(self.fit(trial), items)
            f1s.append(macro_f1(gold, decide(chances, lesson.multi_label)))
        gain = bootstrap(difference(*f1s), [x.key for x in items])
        self._slack = _WEAKER if gain.low > 0 and gain.value > _WORTH_WEAKER else 1.0

    def adapts(self, lesson: Lesson) -> bool:
        return lesson.hidden_share() > 0

    def fit(self, lesson: Lesson) -> LinearClassifier:
        model = LinearClassifier(self.settings.task)
        self._fit_words(model, lesson)
        return model

    def _fit_words(self, model: LinearClassifier, lesson: Lesson) -> None:
        """Fit a model's head on words, and take the drift of the phrases out of its bias."""
        items, hidden = lesson.items, lesson.variants(_STYLE)
        penalty = INVERSE_PENALTY * self._slack
        model.fit(items, lesson.labels, lesson.gold, lesson.weights, hidden, penalty)
        if hidden and (new := lesson.unlabelled):
            mean, (weights, bias) = model.words.mean, model.word_head
            drift = (
                mean(new) - mean(lesson.hide(new, _STYLE)) - mean(items) + mean(hidden)
            )
            bias = bias - drift_share(lesson) * drift @ weights
            model.word_head = model.word_head._replace(bias=bias)
