"""The objective of the case study: fine-tune by a recipe, and score the result."""

from dataclasses import dataclass

from optuna import Trial

from ntk_core.tuning.record import TEST_SCORE
from ntk_core.tuning.text.classifier import Pretrained, TextClassifier
from ntk_core.tuning.text.corpus import Corpus, Texts
from ntk_core.tuning.text.fine_tuning import fine_tune
from ntk_core.tuning.text.recipe import Recipe, suggest_recipe


@dataclass(frozen=True)
class FineTuned:
    """A fine-tuned classifier and its accuracies."""

    classifier: TextClassifier
    validation: float
    test: float


@dataclass(frozen=True)
class TextTask:
    pretrained: Pretrained
    corpus: Corpus
    seed: int

    def attempt(self, recipe: Recipe) -> FineTuned:
        classifier = fine_tune(self.pretrained, self.corpus, recipe, self.seed)

        def accuracy(part: Texts) -> float:
            return float((classifier.predict_proba(part.texts).argmax(1) == part.labels).mean())

        return FineTuned(classifier, accuracy(self.corpus.validation), accuracy(self.corpus.test))

    def run(self, trial: Trial) -> FineTuned:
        """Try the trial's recipe. The test score is noted on the trial, where no sampler looks."""
        attempt = self.attempt(suggest_recipe(trial))
        trial.set_user_attr(TEST_SCORE, attempt.test)
        return attempt
