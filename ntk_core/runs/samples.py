"""The tables that ship with the project."""

from dataclasses import dataclass
from pathlib import Path

from ntk_core.estimators.recipe import FIGURE_2, Recipe


@dataclass(frozen=True)
class Sample:
    """A shipped table and what a reader should know about it.

    Attributes:
        costs: For two classes, the published cost of misjudging a row of each true class.
    """

    key: str
    title: str
    target: str
    about: str
    credit: str
    note: str = ""
    costs: dict[str, float] | None = None
    is_as_in_paper: bool = False

    @property
    def path(self) -> Path:
        return bundle() / "sample_data" / f"{self.key}.csv"

    @property
    def run_id(self) -> str:
        return "sample-as_in_the_paper" if self.is_as_in_paper else f"sample-{self.key}"

    @property
    def recipe(self) -> Recipe:
        return Recipe(target=self.target).with_settings(**FIGURE_2 if self.is_as_in_paper else {})


def bundle() -> Path:
    """Return the folder that holds ``app``, ``pages`` and ``sample_data``."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "bundle"
    return installed if installed.is_dir() else package.parent


_LOANS = "1,000 loans that a German bank made from 1973 to 1975, and whether each was repaid."
_LOAN_COSTS = {"bad": 5.0, "good": 1.0}

SAMPLES = {
    sample.key: sample
    for sample in (
        Sample(
            key="german_credit",
            title="German Credit",
            target="credit_risk",
            about=_LOANS,
            credit="H. Hofmann (1994), UCI Machine Learning Repository, CC BY 4.0; "
            "labels after U. Grömping (2019).",
            note="This table has corrected labels. The well-known Statlog code book mislabels "
            "eight columns (Grömping, 2019), and the Neural Tree Kernel paper's reading of its "
            "Figure 2 rests on two of them: its “own house” really means “rents”, and its "
            "“critical account” means “all paid back”. The same rows with the old words are the "
            "sample “German Credit, as in the paper”.",
            costs=_LOAN_COSTS,
        ),
        Sample(
            key="german_credit_statlog",
            title="German Credit, as in the paper",
            target="credit_risk",
            about=_LOANS,
            credit="H. Hofmann (1994), UCI Machine Learning Repository, CC BY 4.0.",
            note="It trains the one tree of the paper's Figure 2. "
            "These are the labels that the paper used, and eight columns of them are wrong "
            "(Grömping, 2019): “own” really means “rents”, and “critical account” means “all "
            "paid back”. Use this sample to compare with the paper, and “German Credit” to learn "
            "about the loans.",
            costs=_LOAN_COSTS,
            is_as_in_paper=True,
        ),
        Sample(
            key="penguins",
            title="Palmer penguins",
            target="species",
            about="Body measurements of 344 penguins of three species, with a few gaps.",
            credit="K. Gorman and Palmer Station LTER; prepared by A. Horst and A. Hill, CC0.",
        ),
        Sample(
            key="concrete",
            title="Concrete strength",
            target="compressive_strength",
            about="1,030 concrete mixtures, and the strength in megapascals that each reached.",
            credit="I-C. Yeh (1998), UCI Machine Learning Repository, CC BY 4.0.",
        ),
    )
}

DEFAULT_SAMPLE = SAMPLES["german_credit"]
PAPER_SAMPLE = SAMPLES["german_credit_statlog"]
SAMPLE_RUNS = {sample.run_id: sample for sample in SAMPLES.values()}
