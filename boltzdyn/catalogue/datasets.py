"""The data sets that a study can name, with their credit."""

from dataclasses import dataclass

from boltzdyn.catalogue.files import FILES


@dataclass(frozen=True)
class DatasetEntry:
    """`loader` is `module.function` in `boltzdyn.data.public`; it is given the files' contents.

    `rows` and `columns` are rough sizes, from which jobs ask for time and memory.
    """

    loader: str
    prefix: str | None  # of its files' paths
    rows: int
    columns: int
    credit: str
    has_actions: bool = False
    has_labels: bool = False

    @property
    def files(self) -> list[str]:
        return [name for name in FILES if self.prefix and name.startswith(self.prefix)]


_MNIST = "LeCun, Cortes and Burges"

DATASETS = {
    "mnist": DatasetEntry("static.mnist", "mnist/", 70_000, 784, _MNIST, has_labels=True),
    "mnist-grey": DatasetEntry("static.grey_mnist", "mnist/", 70_000, 784, _MNIST, has_labels=True),
    "silhouettes": DatasetEntry(
        "static.silhouettes",
        "caltech101_silhouettes/",
        8_671,
        784,
        "Marlin, Swersky, Chen and de Freitas 2010",
        has_labels=True,
    ),
    "mushrooms": DatasetEntry(
        "static.mushrooms", "uci_binary/", 8_124, 112, "UCI; split by Larochelle and Murray 2011"
    ),
    "patches": DatasetEntry(
        "static.patches", None, 30_000, 64, "The photographs that come with scikit-image"
    ),
    "ecg": DatasetEntry(
        "recordings.ecg", "ecg/", 108_000, 1, "MIT-BIH record 208, Moody and Mark 2001"
    ),
}
