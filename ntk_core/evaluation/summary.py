"""A model at a glance: what the Overview page, the report and ``ntk fit`` all show."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import is_classifier

from ntk_core.decisions.sensitive import sensitive_use, used_columns
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.estimators.score_lines import scale_text
from ntk_core.evaluation.directions import contradiction, describe_directions
from ntk_core.evaluation.scores import Scores
from ntk_core.metrics.bootstrap import INTERVAL, Score
from ntk_core.metrics.scores import BESIDE_AUC
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.merge_wording import changes_sentence
from ntk_core.wording import counted, listed


@dataclass(frozen=True)
class Headline:
    """One headline number, ready to print."""

    key: str
    name: str
    text: str
    interval: str
    meaning: str

    @classmethod
    def of(cls, score: Score) -> Self:
        metric, interval = score.metric, score.interval and f"{INTERVAL} {score.interval}"
        return cls(metric.key, metric.name, score.text, interval, metric.meaning)


@dataclass(frozen=True)
class Summary:
    """The size of a model, and how it does on some rows.

    Attributes:
        agreement: None where the card is exactly the model.
        trees, nodes: As Figure 2 has them, with the tree that restates the leading terms.
        size: A sentence on what the card holds.
        columns: Those that some node or term reads.
        changes: A sentence where it was merged or corrected after training.
        directions: Sentences on those that the model keeps to.
        contradiction: A sentence where the training rows go against one.
        set_aside: Why each column that training ignored was ignored.
        cautions: What a reader must know before relying on the scores or the rules.
    """

    scores: Scores
    rule_agreement: float
    agreement: Headline | None
    classifies: bool
    found_signal: bool
    trees: int
    nodes: int
    terms: int
    size: str
    columns: tuple[str, ...]
    training_rows: int
    set_aside: dict[str, str]
    changes: str
    directions: tuple[str, ...]
    contradiction: str
    cautions: tuple[str, ...]

    @classmethod
    def of(cls, scores: Scores, rules: Interpretation) -> Self:
        """Both must be of the same rows."""
        model, shape = rules.model, rules.model.gp_.drawn.shape
        cautions = (
            *model.cautions,
            *scores.notes,
            rules.agreement_caution,
            sensitive_use(model).warning,
            _numbers_as_categories(model),
            model.interval_caution,
        )
        size = f"Learned from {model.rows_learned}, the model {_make(model)}."
        agreement = rules.agreement_text, "", rules.agreement_sentence
        return cls(
            scores=scores,
            rule_agreement=rules.rule_agreement,
            agreement=None
            if rules.is_exact
            else Headline("rule_agreement", "Rule agreement", *agreement),
            classifies=is_classifier(model),
            found_signal=model.found_signal_,
            trees=len(shape.trees),
            nodes=len(shape.node_index),
            terms=len(model.gp_.terms),
            size=size + _link(model),
            columns=tuple(used_columns(model)),
            training_rows=model.n_rows_,
            set_aside=dict(model.set_aside_),
            changes=changes_sentence(model),
            directions=tuple(describe_directions(model)),
            contradiction=contradiction(model),
            cautions=tuple(filter(None, cautions)),
        )

    @property
    def headlines(self) -> tuple[Headline, ...]:
        """The scores, then any rule agreement. Of classes, AUC speaks for Gini and KS."""
        scores = (
            Headline.of(score)
            for score in self.scores
            if not (self.classifies and score.metric.key in BESIDE_AUC)
        )
        return (*scores, self.agreement) if self.agreement else tuple(scores)

    @property
    def emptiness(self) -> str:
        """Why every row gets the same prediction, or empty where they do not."""
        usual = "the base rate" if self.classifies else "the average"
        if not self.found_signal:
            return (
                f"The model found nothing. No pattern in these columns predicted better than "
                f"{usual}, so it gives that for every row. More rows, or other columns, may help."
            )
        if self.trees or self.terms:
            return ""
        return "Every tree and term has been removed: all rows get one prediction."

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.emptiness, self.contradiction, *self.cautions)))

    def to_dict(self) -> dict[str, Any]:
        scores = self.scores.to_dict()
        return {
            "training_rows": self.training_rows,
            "scored_rows": self.scores.rows,
            "scores": {key: score["value"] for key, score in scores.items()},
            "intervals": {key: [score["low"], score["high"]] for key, score in scores.items()},
            "rule_agreement": self.rule_agreement,
            "found_signal": self.found_signal,
            "trees": self.trees,
            "nodes": self.nodes,
            "terms": self.terms,
            "columns": list(self.columns),
            "set_aside": self.set_aside,
        }


def _link(model: Model) -> str:
    if model.gp_.scale is not None:
        return f" {scale_text(model)}"
    is_card = isinstance(model, NeuralTreeRegressor) and model.gp_.is_exact and model.gp_.tables
    return f" {model.loss_sentence}" if is_card or model.family else ""


def _make(model: Model) -> str:
    gp, columns = model.gp_, counted(len(used_columns(model)), "column")
    if not gp.trees:
        terms = counted(len(gp.terms), "term")
        return f"is a scorecard of {terms}, on {columns}" if gp.terms else "has no trees"
    nodes = counted(len(gp.shape.node_index), "node")
    beside = f" and {counted(len(gp.terms), 'one-column term')}," if gp.terms else ""
    size = f"has {counted(len(gp.trees), 'tree')} with {nodes} in all,{beside} on {columns}"
    return size if gp.drawn is gp else f"{size}. Its strongest terms are also drawn as tree 1"


def _numbers_as_categories(model: Model) -> str:
    columns = model.encoder_.columns
    names = {
        columns[table.at].name: None
        for table in model.gp_.tables
        if columns[table.at].kind == "number" and not table.slots.knots
    }
    if not names:
        return ""
    return (
        f"The whole numbers in {listed(names)} are read as categories, since neighbouring ones "
        "differ widely. A new number counts as about average. To keep such a column an amount, "
        "give it a direction."
    )
